"""The `appliance` command."""

import gc
import os
import signal
import sys
from importlib import import_module
from typing import Annotated

import typer

from appliance.cli.cures import with_cure
from appliance.cli.output import say, warn
from appliance.domain.errors import ApplianceError

EXTRAS = {
    "training": ("sklearn", "scipy", "pywt", "joblib", "matplotlib", "threadpoolctl"),
    "gpio": ("gpiod",),
    "osdp": ("osdp", "serial"),
    "mqtt": ("paho",),
    "console": ("flask", "cheroot", "flask_openapi3", "prometheus_client", "tomlkit"),
    "fleet": ("nats",),
    "webhooks": ("standardwebhooks",),
}

# The module of each, in the order of the help. A command is the function of its name, and a group the module's `app`.
COMMANDS = {
    "init": "models",
    "enroll": "enroll",
    "verify": "verify",
    **dict.fromkeys(("run", "present", "cards", "status", "unlock", "lockdown"), "door"),
    **dict.fromkeys(("trust-clock", "reload", "relock"), "door"),
    **dict.fromkeys(("cameras", "calibrate", "record"), "cameras"),
    "doctor": "doctor",
    "bench": "verify",
    **dict.fromkeys(("log", "report", "picture"), "log"),
    **dict.fromkeys(("backup", "restore"), "backup"),
    "demo": "demo",
}
GROUPS = {
    "people": "people",
    "visitors": "visitors",
    "models": "models",
    "console": "accounts.console",
    "fleet": "fleet",
    "operators": "accounts.operators",
    "tokens": "accounts.tokens",
}


def door_commands(only: str | None = None) -> typer.Typer:
    """All of them, or the one that is about to run, which then starts sooner."""
    app = typer.Typer(
        help="A face-verification door terminal.\n\nExample: appliance demo",
        callback=_options,
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )
    for name, place in (COMMANDS | GROUPS).items():
        if only in (None, name):
            module = import_module(f"appliance.cli.{place}")
            if name in GROUPS:
                app.add_typer(module.app, name=name)
            else:
                app.command(name)(getattr(module, name.replace("-", "_")))
    return app


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        say(version("face-door-appliance"))
        raise typer.Exit


def _options(
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the release.")] = False,
) -> None:
    pass


def main() -> None:
    os.environ.setdefault("OPENCV_LOG_LEVEL", "SILENT")  # Its failures are reported in our own words.
    if sys.argv[1:2] and sys.argv[1] in COMMANDS | GROUPS:
        # The matrices at a door are small, and idle worker threads cost memory and start-up time.
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
        app = door_commands(only=sys.argv[1])
    else:
        app = door_commands()
        _add_workstation_commands(app)
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    if signal.getsignal(signal.SIGINT) == signal.default_int_handler:
        # A prompt turns KeyboardInterrupt into exit code 1, which here means that something was denied.
        signal.signal(signal.SIGINT, lambda *_: sys.exit(128 + signal.SIGINT))
    try:
        app()
    except ApplianceError as error:
        _fail(with_cure(error))
    except OSError as error:
        _fail(f"{error.filename}: {error.strerror}" if error.filename else str(error))
    except ModuleNotFoundError as error:
        package = str(error.name).partition(".")[0]
        extra = next((extra for extra, packages in EXTRAS.items() if package in packages), None)
        cure = f"in the project's folder, run `pip install '.[{extra}]'`" if extra else "install the package again"
        _fail(f"this needs {package}, which is not installed: {cure}")
    finally:
        gc.freeze()  # Collecting every object on the way out would take a tenth of a short command's time.


def _add_workstation_commands(app: typer.Typer) -> None:
    """Found through an entry point, so that the door's code never imports the workstation's."""
    from importlib.metadata import entry_points

    for entry in entry_points(group="appliance.commands"):
        app.add_typer(entry.load())


def _fail(cause: str) -> None:
    warn(f"error: {cause}")
    sys.exit(2)
