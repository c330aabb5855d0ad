"""The `appliance` command."""

import os
import signal
import sys
from typing import Annotated

import typer

from appliance.cli import backup, cameras, demo, doctor, door, enroll, fleet, log, models, people, verify, visitors
from appliance.cli.accounts import console, operators, tokens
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

app = typer.Typer(
    help="A face-verification door terminal.\n\nExample: appliance demo",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (
    models.init,
    enroll.enroll,
    verify.verify,
    *door.COMMANDS,
    *cameras.COMMANDS,
    doctor.doctor,
    verify.bench,
    *log.COMMANDS,
    *backup.COMMANDS,
    demo.demo,
):
    app.command()(command)
app.add_typer(people.app, name="people")
app.add_typer(visitors.app, name="visitors")
app.add_typer(models.app, name="models")
app.add_typer(console.app, name="console")
app.add_typer(fleet.app, name="fleet")
app.add_typer(operators.app, name="operators")
app.add_typer(tokens.app, name="tokens")


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        say(version("face-door-appliance"))
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the release.")] = False,
) -> None:
    pass


def main() -> None:
    os.environ.setdefault("OPENCV_LOG_LEVEL", "SILENT")  # Its failures are reported in our own words.
    # The matrices at a door are small, and idle worker threads cost memory and start-up time.
    if sys.argv[1:2] and sys.argv[1] in _own_commands():
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    else:
        _add_workstation_commands()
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


def _own_commands() -> set[str | None]:
    commands = {entry.name or getattr(entry.callback, "__name__", None) for entry in app.registered_commands}
    return commands | {group.name for group in app.registered_groups}


def _add_workstation_commands() -> None:
    """Found through an entry point, so that the door's code never imports the workstation's."""
    from importlib.metadata import entry_points

    for entry in entry_points(group="appliance.commands"):
        app.add_typer(entry.load())


def _fail(cause: str) -> None:
    warn(f"error: {cause}")
    sys.exit(2)
