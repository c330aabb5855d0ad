"""`backup` and `restore`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from appliance.cli.options import site_client, the_site
from appliance.cli.output import say
from appliance.domain.errors import ApplianceError

LONGEST_PASSPHRASE = 1000
PassphraseOption = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="Its first line is the passphrase. Otherwise it is asked for, or piped in."),
]


def backup(
    file: Annotated[Path, typer.Argument(help="Where to write it.")], passphrase_file: PassphraseOption = None
) -> None:
    """Save the whole site in one encrypted file. The daemon may be running.

    Example: appliance backup /mnt/stick/door.backup
    """
    from appliance.app.backup.create import MakeBackup, may_replace
    from appliance.cli.saving import saving

    the_site().require()
    if file.is_file() and not may_replace(file):
        raise ApplianceError(f"{file}: exists, and is not a backup; choose another name")
    passphrase = _passphrase(passphrase_file, confirm=True)
    with site_client() as client, saving(file) as target:
        target.writelines(client.send(MakeBackup(passphrase=passphrase)))
    if str(file) != "-":
        say(f"Backed up to {file}. Without the passphrase it cannot be restored.")


def restore(
    file: Annotated[Path, typer.Argument(help="Made by `appliance backup`.")], passphrase_file: PassphraseOption = None
) -> None:
    """Restore a backup onto a new board, or mend a damaged site. Stop the daemon first.

    Example: appliance restore /mnt/stick/door.backup
    """
    from appliance.app.backup.restore import RestoreBackup

    file.stat()  # A missing file is named before the passphrase is asked for.
    with site_client() as client:
        restored = client.send(RestoreBackup(file=file, passphrase=_passphrase(passphrase_file, confirm=False)))
    say(f"Restored the backup of {restored.made:%Y-%m-%d %H:%M}. People enrolled: {restored.people}.")
    for note in restored.notes:
        say(note)


def _passphrase(file: Path | None, confirm: bool) -> str:
    """Never an argument, which other users and the shell's history could read."""
    from appliance.app.backup.create import LEAST_PASSPHRASE

    if file is None and sys.stdin.isatty():
        question = f"Passphrase, of {LEAST_PASSPHRASE} characters or more" if confirm else "Passphrase"
        return str(typer.prompt(question, hide_input=True, confirmation_prompt=confirm, err=True))
    with file.open("rb") if file else sys.stdin.buffer as source:
        line = source.readline(LONGEST_PASSPHRASE + 1)
    origin = file or "standard input"
    if not line.strip() or len(line) > LONGEST_PASSPHRASE:
        raise ApplianceError(f"{origin}: expected the passphrase as one line, of up to {LONGEST_PASSPHRASE} bytes")
    try:
        return line.decode("utf-8-sig").rstrip("\r\n")
    except UnicodeDecodeError as error:
        raise ApplianceError(f"{origin}: the passphrase is not UTF-8 text") from error


COMMANDS = (backup, restore)
