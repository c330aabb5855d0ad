"""A bundle: one zip of a JSON manifest and ONNX graphs."""

import hashlib
import io
import json
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from importlib.resources import files
from pathlib import Path

import numpy as np
from pydantic import ValidationError

from appliance.domain.errors import ApplianceError, describe_invalid
from appliance.files import content_id, write_whole
from appliance.memory import release_freed_memory
from appliance.recognition import selftest
from appliance.recognition.manifest import FORMAT, Design, GraphEntry, Manifest
from appliance.runtime import Network

MANIFEST = "manifest.json"
NOTES = "notes/"
REINSTALL = "; `appliance models install` with standard, builtin or its file puts it back"
MAX_MANIFEST_BYTES = 2**20
MAX_UNPACKED_BYTES = 512 * 2**20  # Twice a ResNet-100 face network.


@dataclass(frozen=True)
class Bundle:
    """A bundle's file, with its manifest read."""

    path: Path
    manifest: Manifest
    cure: str = ""  # Added to the error, should it prove damaged.

    @classmethod
    def open(cls, path: Path, cure: str = "") -> "Bundle":
        """Read the manifest. Graphs are read, and checked, when they are asked for."""
        with reading(path, cure=cure) as archive:
            if archive.getinfo(MANIFEST).file_size > MAX_MANIFEST_BYTES:
                raise ApplianceError(f"{path}: its manifest is larger than {MAX_MANIFEST_BYTES >> 20} MB")
            fields = json.loads(member(archive, MANIFEST))
        if isinstance(fields, dict) and fields.get("format", FORMAT) != FORMAT:
            raise ApplianceError(f"{path}: bundle format {fields['format']!r}; this release reads {FORMAT}")
        try:
            return cls(path, Manifest.model_validate(fields), cure)
        except ValidationError as error:
            raise ApplianceError(f"{path}: its manifest is wrong: {describe_invalid(error)}") from error

    @cached_property
    def id(self) -> str:
        """What a site keeps it, and its templates, under."""
        return content_id(self.path)

    @property
    def design(self) -> Design:
        return self.manifest.design

    def graph(self, name: str) -> bytes:
        with reading(self.path, cure=self.cure) as archive:
            graph = member(archive, name)
        if hashlib.sha256(graph).hexdigest() != self.manifest.graphs[name].sha256:
            raise ApplianceError(f"{self.path}: the bundle is damaged ({name} does not match its hash){self.cure}")
        return graph

    def notes(self) -> dict[str, bytes]:
        with reading(self.path, cure=self.cure) as archive:
            names = [name for name in archive.namelist() if name.startswith(NOTES)]
            return {name.removeprefix(NOTES): member(archive, name) for name in names}

    def network(self, name: str) -> Network:
        """The graph, loaded and shown to give its known answers."""
        graph = self.graph(name)
        try:
            network = Network(graph)
            actual = selftest.answers(network)
        except Exception as error:  # onnxruntime's errors share no base class.
            raise ApplianceError(f"{self.path}: {name} does not run: {error}") from error
        if not selftest.agrees(actual, np.array(self.manifest.graphs[name].self_test)):
            raise ApplianceError(
                f"{self.path}: {name} failed its self-test, so its scores cannot be trusted{self.cure}"
            )
        del graph
        release_freed_memory()  # Loading a graph takes several times the room that it keeps.
        return network


def builtin_path() -> Path:
    return Path(str(files("appliance_exports"))) / "builtin.bundle"


def example_path(method: str) -> Path:
    return builtin_path().with_name(f"example-{method}.bundle")


def write_bundle(path: Path, design: Design, graphs: Mapping[str, bytes], notes: Mapping[str, bytes] = {}) -> Bundle:
    """Pack the graphs that the design names, with their hashes and today's answers. Equal in, equal out.

    `notes` are files for the workstation, which the door never reads.
    """
    names = sorted(design.graph_names)
    entries = {
        name: GraphEntry(
            sha256=hashlib.sha256(graphs[name]).hexdigest(),
            self_test=selftest.answers(Network(graphs[name])).tolist(),
        )
        for name in names
    }
    manifest = Manifest(design=design, graphs=entries)
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        archive.writestr(zipfile.ZipInfo(MANIFEST), manifest.model_dump_json(indent=1, exclude_none=True))
        for name in names:
            archive.writestr(zipfile.ZipInfo(name), graphs[name])
        for name, note in notes.items():
            archive.writestr(zipfile.ZipInfo(NOTES + name), note)
    write_whole(path, packed.getvalue(), 0o644)
    return Bundle(path, manifest)


def member(archive: zipfile.ZipFile, name: str) -> bytes:
    # Asking for the declared size stops a member that understates it from filling the memory.
    with archive.open(name) as file:
        return file.read(archive.getinfo(name).file_size)


@contextmanager
def reading(path: Path, kind: str = "a bundle", cure: str = "") -> Iterator[zipfile.ZipFile]:
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(entry.file_size for entry in archive.infolist()) > MAX_UNPACKED_BYTES:
                raise ApplianceError(f"{path}: unpacks to more than {MAX_UNPACKED_BYTES >> 20} MB")
            yield archive
    except OSError as error:
        raise ApplianceError(f"{path}: {error.strerror or error}{cure}") from error
    except (zipfile.BadZipFile, zlib.error, KeyError, ValueError, EOFError, RuntimeError) as error:
        raise ApplianceError(f"{path}: not {kind}, or a damaged one ({error}){cure}") from error
