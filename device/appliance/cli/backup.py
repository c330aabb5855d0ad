"""`backup` and `restore`."""

import signal
import sys
import time
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from appliance.cli.options import ask_secret, site_client, the_site
from appliance.cli.output import say, warn
from appliance.domain.errors import ApplianceError, StoreFailed

if TYPE_CHECKING:
    from appliance.app.backup.restore import Review
    from appliance.app.client import Client

PassphraseOption = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="Its first line is the passphrase. Otherwise it is asked for, or piped in."),
]


def backup(
    file: Annotated[
        Path | None, typer.Argument(help="Where to write it. By default, beside the automatic backups.")
    ] = None,
    passphrase_file: PassphraseOption = None,
) -> None:
    """Save the whole site in one encrypted file, and check it. The daemon may be running.

    Example: appliance backup /mnt/stick/door.backup
    """
    from appliance.app.backup.automatic import RotateBackups
    from appliance.app.backup.create import MakeBackup
    from appliance.app.backup.files import SaveBackup
    from appliance.cli.saving import file_to_save

    the_site().require()
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))  # So that it clears up behind it.
    with site_client() as client:
        if file is None:
            if passphrase_file:
                raise ApplianceError("--passphrase-file needs the name of a file to write")
            file = client.send(RotateBackups())
        elif str(file) == "-":
            sys.stdout.buffer.writelines(client.send(MakeBackup(passphrase=_passphrase(passphrase_file, confirm=True))))
            _warn_if_damaged(client)
            return
        else:
            client.send(SaveBackup(file=file_to_save(file), passphrase=_passphrase(passphrase_file, confirm=True)))
            _warn_if_damaged(client)
    say(f"Backed up to {file}. Without the passphrase it cannot be restored.")


def _warn_if_damaged(client: "Client") -> None:
    from appliance.app.maintenance import CheckDatabase

    try:
        client.send(CheckDatabase())
    except StoreFailed as error:
        warn(f"{error}. All else is in this backup; keep the earlier ones too.")


def restore(
    file: Annotated[Path, typer.Argument(help="Made by `appliance backup`.")],
    passphrase_file: PassphraseOption = None,
    accept: Annotated[
        bool | None,
        typer.Option("--accept/--suspend", help="For those whose later changes are not known. Otherwise it asks."),
    ] = None,
) -> None:
    """Restore a backup onto a new board, or mend a damaged site. Stop the daemon first.

    Example: appliance restore /mnt/stick/door.backup
    """
    from appliance.app.backup.restore import RestoreBackup

    file.stat()  # A missing file is named before the passphrase is asked for.
    passphrase = _passphrase(passphrase_file, confirm=False)
    with site_client() as client:
        restored = client.send(RestoreBackup(file=file, passphrase=passphrase, reviewer=partial(_review, accept)))
    say(f"Restored the backup of {restored.made:%Y-%m-%d %H:%M %Z}. People enrolled: {restored.people}.")
    for note in restored.notes:
        say(note)


def _review(accept: bool | None, review: "Review") -> bool:
    from appliance.app.backup.restore import accept_unless_damaged
    from appliance.cli.people import say_people
    from appliance.domain.when import age_in_words

    age = time.time() - review.made.timestamp()
    old = f"is {age_in_words(age)} old" if age >= 0 else "is of unknown age, since this clock is behind it"
    say(f"The backup of {review.made:%Y-%m-%d %H:%M %Z} {old}.")
    if review.record_damaged:
        say("The site's record of the changes since then, site.access, is damaged, missing or incomplete.")
    say("A lockdown since then, or whatever was taken from these people, may be undone. They would have access:")
    say_people(list(review.people), False, "Nobody.")
    if review.logins:
        say(f"These would work in the console and the API: {', '.join(review.logins)}.")
    if accept is None and sys.stdin.isatty():
        return typer.confirm("Let them in? If not, they are restored as suspended", err=True)
    return accept_unless_damaged(review) if accept is None else accept


def _passphrase(file: Path | None, confirm: bool) -> str:
    """Never an argument, which other users and the shell's history could read."""
    from appliance.app.backup.create import LEAST_PASSPHRASE, clean_passphrase, read_passphrase

    if file is None and sys.stdin.isatty():
        if confirm:
            return ask_secret(f"Passphrase, of {LEAST_PASSPHRASE} characters or more", clean_passphrase)
        return str(typer.prompt("Passphrase", hide_input=True, err=True))
    with file.open("rb") if file else nullcontext(sys.stdin.buffer) as source:
        return read_passphrase(source, str(file or "standard input"))
