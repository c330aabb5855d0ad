"""Who has been removed, and the highest user number, kept beside the database so that they outlive it."""

from pathlib import Path

from pydantic import Field, ValidationError

from appliance.domain.checked import Checked
from appliance.files import write_whole


class Ledger(Checked):
    """The removals and the highest user number that a site knows of."""

    highest: int = Field(default=0, ge=0, le=10**7)
    removed: frozenset[str] = frozenset()  # Ids, which are random and say nothing of anyone.
    marks: frozenset[str] = frozenset()  # See `PeopleRepository.removal_marks`.

    @classmethod
    def load(cls, path: Path) -> "Ledger":
        """It is only a second copy, so a lost one is an empty one."""
        try:
            return cls.model_validate_json(path.read_bytes())
        except (FileNotFoundError, ValidationError):
            return cls()

    def __or__(self, other: "Ledger") -> "Ledger":
        highest = max(self.highest, other.highest)
        return Ledger(highest=highest, removed=self.removed | other.removed, marks=self.marks | other.marks)

    def add_to(self, path: Path) -> None:
        known = Ledger.load(path)
        if known | self != known:
            write_whole(path, (known | self).model_dump_json().encode())
