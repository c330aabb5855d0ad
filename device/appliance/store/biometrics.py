"""Templates, and the crops that they can be rebuilt from."""

from collections.abc import Iterator, Mapping
from itertools import groupby
from operator import itemgetter
from typing import TypeAlias

from appliance.domain.checked import Checked
from appliance.domain.kinds import Spectrum
from appliance.store.database import Database
from appliance.store.directory import Directory

# Each expert's summed vectors, as little-endian 32-bit floats.
PackedTemplate: TypeAlias = Mapping[str, bytes]


class Crop(Checked):
    """One enrolment shot: the same upright face, with a margin, in each spectrum."""

    pictures: dict[Spectrum, bytes]
    box: tuple[float, float, float, float]
    landmarks: tuple[tuple[float, float], ...]


class Biometrics:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._salt = Directory(database).salt

    def templates(self, bundle: str, person: int | None = None) -> Iterator[tuple[int, PackedTemplate]]:
        """Everyone's, or one person's."""
        rows = self._database.stream(
            "SELECT person, expert, salt, sealed FROM templates JOIN people ON number = person"
            f" WHERE bundle = ? {'' if person is None else 'AND person = ?'} ORDER BY person",
            [bundle] if person is None else [bundle, person],
        )
        unseal = self._database.vault.unseal
        for number, own in groupby(rows, itemgetter(0)):
            yield number, {expert: unseal(salt, "template", sealed) for _, expert, salt, sealed in own}

    def save_template(self, person: int, bundle: str, template: PackedTemplate) -> None:
        salt = self._salt(person)
        for expert, vector in template.items():
            sealed = self._database.vault.seal(salt, "template", vector)
            self._database.run("INSERT OR REPLACE INTO templates VALUES (?, ?, ?, ?)", [person, bundle, expert, sealed])

    def drop_templates(self, person: int) -> None:
        self._database.run("DELETE FROM templates WHERE person = ?", [person])

    def keep_bundles(self, first: str, second: str) -> None:
        self._database.run("DELETE FROM templates WHERE bundle NOT IN (?, ?)", [first, second])

    def without_template(self, bundle: str) -> list[int]:
        """Those who have a face stored, but no template for this bundle."""
        faces = "SELECT person FROM templates UNION SELECT person FROM crops"
        rows = self._database.run(f"{faces} EXCEPT SELECT person FROM templates WHERE bundle = ?", [bundle])
        return [number for (number,) in rows]

    def crops(self, person: int) -> list[Crop]:
        salt = self._salt(person)
        rows = self._database.run("SELECT sealed FROM crops WHERE person = ? ORDER BY rowid", [person])
        return [Crop.model_validate_json(self._database.vault.unseal(salt, "crop", sealed)) for (sealed,) in rows]

    def add_crop(self, person: int, crop: Crop) -> None:
        sealed = self._database.vault.seal(self._salt(person), "crop", crop.model_dump_json().encode())
        self._database.run("INSERT INTO crops VALUES (?, ?)", [person, sealed])

    def drop_face(self, person: int) -> None:
        self.drop_templates(person)
        self.drop_crops(person)

    def drop_crops(self, person: int) -> None:
        self._database.run("DELETE FROM crops WHERE person = ?", [person])
