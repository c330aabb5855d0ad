"""Where the daemon keeps its automatic backups."""

from typing import Annotated

from pydantic import Field

from appliance.config.section import Section

STARTER = """\
# With this table the daemon backs up by itself, soon after each change and daily.
# [backup]
# folder = "/mnt/stick/door"
# passphrase_file = "backup.passphrase"
# keep_days = 14
"""
FilePath = Annotated[str, Field(pattern=r"^[^\x00]+$")]  # Absolute, or in the site's folder.


class BackupConfig(Section):
    """The table [backup]: the folder for automatic backups, their passphrase, and how many are kept."""

    folder: FilePath
    passphrase_file: FilePath
    keep_days: int = Field(default=14, ge=1, le=3650)


class BackupSections(Section):
    """The part of the config that concerns backups."""

    backup: BackupConfig | None = None
