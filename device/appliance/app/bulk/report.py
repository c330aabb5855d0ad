"""What an import would do or has done, as the terminal, the console and the API all show it."""

from dataclasses import dataclass

from appliance.app.bulk.request import Column
from appliance.domain.dates import DateOrder
from appliance.domain.errors import ApplianceError, Cure


@dataclass(frozen=True)
class ColumnReading:
    """One column of the sheet, and what it was taken for."""

    place: int  # From 1.
    heading: str
    column: Column | None  # None if it is not used, though nobody has said to ignore it.
    problem: str | None = None  # Why nothing is stored until someone says what it is.


@dataclass(frozen=True)
class BadRow:
    """One thing that is wrong with a row. A row may have several."""

    line: int
    name: str  # As far as it can be read.
    message: str
    cure: Cure | None = None

    @classmethod
    def of(cls, line: int, name: str, error: ApplianceError) -> "BadRow":
        return cls(line, name, str(error), error.cure)


@dataclass(frozen=True)
class Change:
    """One thing about a person, before and after. None stands for no value."""

    field: str  # A column's name, "face", or "person" for someone who was removed and comes back.
    old: str | None
    new: str | None
    widens: bool = False  # They could enter when, or with what, they cannot now.
    gives_back: bool = False  # It widens, and undoes what was taken away.


@dataclass(frozen=True)
class RowChanges:
    """What one row does to one person."""

    line: int
    name: str
    person: str | None  # The id of a known person, or None for a newcomer.
    changes: tuple[Change, ...]
    widens: bool  # Whether any of the changes does. A plain newcomer does not count.


@dataclass(frozen=True)
class ImportReport:
    """The result of checking a sheet against the site."""

    source: str
    columns: tuple[ColumnReading, ...]
    dates: DateOrder | None  # The order in which those such as 01/02/2030 were read.
    bad_rows: tuple[BadRow, ...]
    rows: tuple[RowChanges, ...]
    notes: tuple[str, ...]
    new: int
    changed: int
    unchanged: int
    needs_consent: bool
    storable: bool  # No row is bad, and no column in doubt.
    # Stands for exactly the changes that widen access, if any do. Whoever has seen them passes it to `carry_out`.
    approval: str | None

    @property
    def counts(self) -> str:
        return f"{self.new} new, {self.changed} changed, {self.unchanged} unchanged"

    @property
    def gives_back(self) -> bool:
        return any(change.gives_back for row in self.rows for change in row.changes)

    def require_storable(self) -> None:
        """The error names the first problem, and counts the others."""
        problems: list[tuple[str, Cure | None]] = [
            (f"{self.source}: {each.problem}", Cure.NAME_COLUMN) for each in self.columns if each.problem
        ]
        problems += [(f"{self.source}, line {row.line}: {row.message}", row.cure) for row in self.bad_rows]
        if problems:
            (first, cure), more = problems[0], len(problems) - 1
            raise ApplianceError(f"{first} (and {more} more; nothing is stored)" if more else first, cure)
