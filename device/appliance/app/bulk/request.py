"""What an operator says about a sheet that is to be imported."""

from dataclasses import dataclass, field
from enum import StrEnum, auto

from appliance.domain.dates import DateOrder


class Column(StrEnum):
    """What a column of a sheet can stand for."""

    NAME = auto()
    FIRST_NAME = auto()
    MIDDLE_NAME = auto()
    LAST_NAME = auto()
    STAFF_ID = auto()
    CARD = auto()
    FACILITY = auto()
    GROUP = auto()
    FROM = auto()
    UNTIL = auto()
    PHOTO = auto()
    FACTORS = auto()
    STATUS = auto()
    SUSPENDED = auto()
    EXTENDED = auto()
    IGNORE = auto()


@dataclass(frozen=True)
class ImportRequest:
    """How to read a sheet. Its bytes travel beside this."""

    source: str = "the sheet"  # The file's name, for messages.
    columns: dict[str, Column] = field(default_factory=dict)  # By heading, or by place as in "#3".
    dates: DateOrder | None = None
    worksheet: str | None = None  # Needed where several of a workbook's list people.
    keep_withdrawn: bool = False  # Leave out whatever would give back access that was taken away.
