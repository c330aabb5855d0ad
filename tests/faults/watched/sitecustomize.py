"""On PYTHONPATH, notes each use of the network, and the moment at which a command turns to the site."""

import os
import socket
import sys


def _hook(event, details):
    if event in ("socket.connect", "socket.bind", "socket.sendto") and details[0].family != socket.AF_UNIX:
        _note("NETWORK_NOTES", f"{event} {details[1:]}\n")
    elif event in ("socket.getaddrinfo", "socket.gethostbyname"):
        _note("NETWORK_NOTES", f"{event} {details}\n")
    elif event in ("fcntl.flock", "socket.connect"):
        _note("TURN_PIPE", "!")


def _note(variable, text):
    if variable in os.environ:
        descriptor = os.open(os.environ[variable], os.O_WRONLY | os.O_APPEND | os.O_CREAT)
        os.write(descriptor, text.encode())
        os.close(descriptor)


sys.addaudithook(_hook)
