"""The file that `train` writes and `export` reads: one expert, with faces of people that it never saw."""

import io
import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pydantic import ValidationError

from appliance.domain.checked import Checked
from appliance.domain.errors import ApplianceError, describe_invalid
from appliance.domain.shot import Crop
from appliance.files import write_whole
from appliance.recognition.bundle import member, reading
from appliance.recognition.manifest import ExpertEntry, Matcher

DESCRIPTION, GRAPH, NOTES = "method.json", "expert.onnx", "notes.npz"


class HeldOut(Checked):
    """A crop of someone who was left out of training, kept to calibrate with."""

    person: str
    setting: str
    fingerprint: int
    crop: Crop


class Description(Checked):
    """What a trained method's file says of it."""

    format: Literal[1] = 1
    expert: ExpertEntry
    origin: str
    simulated: bool
    matcher: Matcher | None  # The expert on its own. None when too few people were left to set thresholds.
    # A papers' method is fused with the base's experts on these. A network, with none, decides alone.
    held_out: tuple[HeldOut, ...] = ()
    needs_base: Literal["standard"] | None = None


@dataclass(frozen=True)
class Method:
    """A trained method as `train` writes it and `export` reads it."""

    description: Description
    graph: bytes
    notes: bytes

    def write(self, path: Path) -> None:
        """Private, since it holds faces."""
        packed = io.BytesIO()
        with zipfile.ZipFile(packed, "w") as archive:
            parts = {DESCRIPTION: self.description.model_dump_json().encode(), GRAPH: self.graph, NOTES: self.notes}
            for name, content in parts.items():
                archive.writestr(zipfile.ZipInfo(name), content)
        write_whole(path, packed.getvalue())

    @classmethod
    def read(cls, path: Path) -> "Method":
        with reading(path, "a file from `appliance train`") as archive:
            description, graph, notes = (member(archive, name) for name in (DESCRIPTION, GRAPH, NOTES))
        try:
            return cls(Description.model_validate_json(description), graph, notes)
        except ValidationError as error:
            raise ApplianceError(f"{path}: {describe_invalid(error)}") from error
