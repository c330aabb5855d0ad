"""From a path to a data set, whatever its layout."""

import tomllib
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from pydantic import Field, ValidationError, field_validator

from appliance.domain.checked import Checked
from appliance.domain.errors import ApplianceError, describe_invalid
from appliance_training.datasets import yale
from appliance_training.datasets.manifest import read_manifest, read_text
from appliance_training.datasets.model import Condition, DataSet, Eyes, Sample
from appliance_training.datasets.names import read_folders, read_patterns

DESCRIPTION = "dataset.toml"
MANIFEST = "manifest.csv"


class Description(Checked):
    """What a data set's `dataset.toml` says of it."""

    patterns: tuple[str, ...] = ()
    eyes: Annotated[tuple[float, ...], Field(min_length=4, max_length=4)] | None = None
    simulated: bool = False

    @field_validator("eyes")
    @classmethod
    def _in_the_picture(cls, eyes: Eyes | None) -> Eyes | None:
        if eyes and not (all(0 < share < 1 for share in eyes) and eyes[0] < eyes[2]):
            raise ValueError("expected x, y, x, y from left to right, as shares of the picture from 0 to 1")
        return eyes


def read_dataset(source: Path, patterns: Sequence[str] = (), eyes: Sequence[float | str] | None = None) -> DataSet:
    """Read a CSV manifest or a folder. `patterns` and `eyes` override the folder's `dataset.toml`."""
    try:
        folder = source if source.is_dir() else source.parent
        stated = _description(folder / DESCRIPTION, patterns, eyes)
        fixed: Eyes | None = stated.eyes  # type: ignore[assignment]
        if source != folder:
            samples = read_manifest(source)
        elif stated.patterns:
            samples = read_patterns(folder, stated.patterns)
        elif (folder / MANIFEST).exists():
            samples = read_manifest(folder / MANIFEST)
        elif people := yale.lit_pictures(folder):
            fixed = fixed or yale.EYES
            samples = [
                Sample(person, "", Condition(lit.light), {"visible": lit.path})
                for person, pictures in people.items()
                for lit in pictures
            ]
        else:
            samples = read_folders(folder)
    except OSError as error:
        raise ApplianceError(f"{error.filename}: {error.strerror}") from error
    if not samples:
        raise ApplianceError(
            f"{source}: no pictures: expected a folder for each person, rows in a CSV manifest, or a --pattern"
        )
    return DataSet(source, tuple(samples), fixed, stated.simulated)


def _description(path: Path, patterns: Sequence[str], eyes: Sequence[float | str] | None) -> Description:
    try:
        stated = Description.model_validate(tomllib.loads(read_text(path)) if path.exists() else {})
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise ApplianceError(f"{path}: not readable as TOML ({error})") from error
    except ValidationError as error:
        raise ApplianceError(f"{path}: {describe_invalid(error)}") from error
    given = {"patterns": patterns or stated.patterns, "eyes": eyes or stated.eyes}
    try:
        return Description.model_validate(stated.model_dump() | given)
    except ValidationError as error:
        raise ApplianceError(f"--{describe_invalid(error)}") from error
