"""With this folder on PYTHONPATH, a command finds the fake chip behind gpiod."""

import gpiod
from board import Request

gpiod.request_lines = Request
