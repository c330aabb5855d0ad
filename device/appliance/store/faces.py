"""People's shots, the vectors that each bundle makes of them, and the templates that those add up to."""

import time
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import groupby
from operator import itemgetter
from typing import TypeVar

from appliance.domain.checked import Checked
from appliance.domain.errors import Cure, StoreFailed
from appliance.domain.person import Person
from appliance.domain.shot import Crop, NewFace, PackedVectors, Shot, ShotVectors
from appliance.store.database import Database
from appliance.store.people import PeopleRepository

Sealed = TypeVar("Sealed", bound=Checked)
FACE_TABLES = ("shots", "shot_vectors", "templates")
# Damage can hide a row without any error. It then shows in the rows that belong with it.
_WITHOUT_PARTNER = """
SELECT 1 FROM shot_vectors WHERE person = ?1 AND (
    shot NOT IN (SELECT number FROM shots WHERE person = ?1)
    OR bundle NOT IN (SELECT bundle FROM templates WHERE person = ?1)
) UNION ALL
SELECT 1 FROM templates WHERE person = ?1 AND bundle NOT IN (SELECT bundle FROM shot_vectors WHERE person = ?1)
"""


class FaceRepository:
    """Stores shots, and keeps each template equal to the sum of its shots' vectors. People are given by number."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._salt = PeopleRepository(database).salt

    def templates(self, bundle: str, person: int | None = None) -> Iterator[tuple[int, PackedVectors]]:
        """Everyone's, or one person's. A damaged one is left out, so that its owner alone goes unrecognised."""
        rows = self._database.stream(
            "SELECT person, expert, salt, sealed FROM templates JOIN people ON number = person"
            f" WHERE bundle = ? {'' if person is None else 'AND person = ?'} ORDER BY person",
            [bundle] if person is None else [bundle, person],
        )
        unseal = self._database.vault.unseal
        for number, group in groupby(rows, itemgetter(0)):
            own = list(group)
            with suppress(StoreFailed):
                yield number, {expert: unseal(salt, "template", sealed) for _, expert, salt, sealed in own}

    def shots(self, person: int) -> list[Shot]:
        query = "SELECT number, sealed FROM shots WHERE person = ? ORDER BY number"
        return list(self._read(Shot, "shot", query, person).values())

    def count_shots(self, person: int) -> int:
        return int(self._database.value("SELECT count(*) FROM shots WHERE person = ?", [person]))

    def crops(self, person: int) -> dict[int, Crop]:
        """By shot. A shot enrolled while crops were switched off has none."""
        query = "SELECT number, crop FROM shots WHERE person = ? AND crop NOT NULL ORDER BY number"
        return self._read(Crop, "crop", query, person)

    def crop(self, person: int, shot: int) -> Crop | None:
        query = "SELECT number, crop FROM shots WHERE person = ? AND number = ? AND crop NOT NULL"
        return self._read(Crop, "crop", query, person, shot).get(shot)

    def with_crops(self, person: int) -> set[int]:
        """The numbers of the shots that have one."""
        rows = self._database.run("SELECT number FROM shots WHERE person = ? AND crop NOT NULL", [person])
        return {number for (number,) in rows}

    def vectors(self, person: int, bundle: str) -> dict[int, ShotVectors]:
        """By shot."""
        query = "SELECT shot, sealed FROM shot_vectors WHERE person = ? AND bundle = ? ORDER BY shot"
        return self._read(ShotVectors, "vectors", query, person, bundle)

    def add(self, person: int, face: NewFace, keep_crops: bool) -> None:
        last = self._database.value("SELECT coalesce(max(number), 0) FROM shots WHERE person = ?", [person])
        numbered = dict(enumerate(face.shots, last + 1))
        for number, new in numbered.items():
            shot = Shot(number=number, spectra=tuple(new.crop.pictures), time=time.time(), quality=new.quality)
            self.put_shot(person, shot, new.crop if keep_crops else None)
        self.save_vectors(person, face.bundle, {number: new.vectors for number, new in numbered.items()})
        self._forget_other_bundles(person, face.bundle)

    def put_shot(self, person: int, shot: Shot, crop: Crop | None) -> None:
        row = [person, shot.number, self._seal(person, "shot", shot), crop and self._seal(person, "crop", crop)]
        self._database.run("INSERT INTO shots VALUES (?, ?, ?, ?)", row)

    def holders_of_crops(self) -> list[int]:
        return [each for (each,) in self._database.run("SELECT DISTINCT person FROM shots WHERE crop NOT NULL")]

    def drop_crops(self, person: int) -> None:
        self._database.run("UPDATE shots SET crop = NULL WHERE person = ?", [person])

    def save_vectors(self, person: int, bundle: str, vectors: Mapping[int, PackedVectors]) -> None:
        """In place of what these shots had for this bundle."""
        for shot, packed in vectors.items():
            row = [person, shot, bundle, self._seal(person, "vectors", ShotVectors(vectors=packed))]
            self._database.run("INSERT OR REPLACE INTO shot_vectors VALUES (?, ?, ?, ?)", row)
        self._sum_up(person, bundle)

    def drop_shots(self, person: int, bundle: str, numbers: Collection[int]) -> None:
        for number in numbers:
            self._database.run("DELETE FROM shots WHERE person = ? AND number = ?", [person, number])
            self._database.run("DELETE FROM shot_vectors WHERE person = ? AND shot = ?", [person, number])
        self._sum_up(person, bundle)
        self._forget_other_bundles(person, bundle)

    def drop_face(self, person: int) -> None:
        for table in FACE_TABLES:
            self._database.run(f"DELETE FROM {table} WHERE person = ?", [person])

    def keep_bundles(self, first: str, second: str) -> None:
        for table in ("shot_vectors", "templates"):
            self._database.run(f"DELETE FROM {table} WHERE bundle NOT IN (?, ?)", [first, second])

    def without_template(self, bundle: str) -> list[int]:
        """Those who have a face stored, but no template for this bundle."""
        faces = "SELECT person FROM templates UNION SELECT person FROM shots"
        rows = self._database.run(f"{faces} EXCEPT SELECT person FROM templates WHERE bundle = ?", [bundle])
        return [number for (number,) in rows]

    def require_readable(self, person: int) -> None:
        """Decrypts all of their face."""
        if self._database.run(_WITHOUT_PARTNER, [person]):
            raise StoreFailed("the database is damaged: part of a stored face is missing", Cure.RESTORE)
        self.shots(person)
        self.crops(person)
        for (bundle,) in self._database.run("SELECT DISTINCT bundle FROM shot_vectors WHERE person = ?", [person]):
            self.vectors(person, bundle)
        salt = self._salt(person)
        for (sealed,) in self._database.run("SELECT sealed FROM templates WHERE person = ?", [person]):
            self._database.vault.unseal(salt, "template", sealed)

    def is_damaged(self, person: Person) -> bool:
        """Whether some of their face cannot be read, or is gone."""
        try:
            self.require_readable(person.number)
        except StoreFailed:
            return True
        return bool(person.spectra and not self.count_shots(person.number))

    def copy_from(self, source: "FaceRepository", person: int) -> bool:
        """From a database with the same key. Nothing is written unless all can be read. False if there is no face."""
        source.require_readable(person)
        tables = {
            table: source._database.run(f"SELECT * FROM {table} WHERE person = ?", [person]) for table in FACE_TABLES
        }
        for table, rows in tables.items():
            for row in rows:
                self._database.run(f"INSERT INTO {table} VALUES ({', '.join('?' * len(row))})", row)
        return any(tables.values())

    def _forget_other_bundles(self, person: int, bundle: str) -> None:
        """Their templates no longer match the shots. A return to such a bundle describes the crops again."""
        for table in ("shot_vectors", "templates"):
            self._database.run(f"DELETE FROM {table} WHERE person = ? AND bundle != ?", [person, bundle])
        self._database.run(
            "DELETE FROM shots WHERE person = ? AND crop IS NULL"
            " AND number NOT IN (SELECT shot FROM shot_vectors WHERE person = ?)",
            [person, person],
        )

    def _sum_up(self, person: int, bundle: str) -> None:
        self._database.run("DELETE FROM templates WHERE person = ? AND bundle = ?", [person, bundle])
        shots, salt = [each.vectors for each in self.vectors(person, bundle).values()], self._salt(person)
        for expert in dict.fromkeys(expert for shot in shots for expert in shot):
            total = _added([shot[expert] for shot in shots if expert in shot])
            row = [person, bundle, expert, self._database.vault.seal(salt, "template", total)]
            self._database.run("INSERT INTO templates VALUES (?, ?, ?, ?)", row)

    def _seal(self, person: int, label: str, content: Checked) -> bytes:
        return self._database.vault.seal(self._salt(person), label, content.model_dump_json().encode())

    def _read(self, kind: type[Sealed], label: str, query: str, person: int, *more: object) -> dict[int, Sealed]:
        salt, unseal = self._salt(person), self._database.vault.unseal
        rows = self._database.run(query, [person, *more])
        return {number: kind.model_validate_json(unseal(salt, label, sealed)) for number, sealed in rows}


def _added(vectors: Sequence[bytes]) -> bytes:
    import numpy as np  # Here, so that commands which only read start quickly.

    return bytes(np.sum([np.frombuffer(packed, "<f4") for packed in vectors], axis=0).astype("<f4").tobytes())
