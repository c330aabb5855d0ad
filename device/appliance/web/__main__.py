"""The console's process. It tells the daemon None once it listens, or else why it cannot."""

import os
import shutil
import sys
import threading
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path

NICENESS = 10


def main(daemon: Connection, scratch: str) -> None:
    os.nice(NICENESS)
    Path("/proc/self/oom_score_adj").write_text("1000")  # When memory runs out, this goes before the door does.
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    setup = daemon.recv()
    threading.Thread(target=_end_with, args=(daemon, scratch), daemon=True).start()
    try:
        from appliance.web.server import listening

        server = listening(setup)
    except ModuleNotFoundError as error:
        daemon.send(f"this needs {error.name}: in the project's folder, run `pip install '.[console]'`")
    except OSError as error:
        daemon.send(str(error))
    else:
        daemon.send(None)
        server.serve()


def _end_with(daemon: Connection, scratch: str) -> None:
    daemon.poll(None)  # It says nothing more, so this returns when it has gone.
    shutil.rmtree(scratch, ignore_errors=True)
    os._exit(0)


if __name__ == "__main__":
    with suppress(EOFError, ConnectionError):
        main(Connection(int(sys.argv[1])), sys.argv[2])
