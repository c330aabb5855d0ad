"""What the benchmarks share: their inputs, throwaway sites, and one way to print a figure."""

import json
import os
import shutil
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from appliance.preparation.standard import Precision, Sources, Tuning, build_standard
from appliance.recognition.bundle import Bundle
from appliance.recognition.networks import Networks

COMMAND = [sys.executable, "-m", "appliance"]


def folder_from(variable: str) -> Path:
    if not os.environ.get(variable):
        sys.exit(f"set {variable}; docs/figures.md says what it must hold")
    return Path(os.environ[variable]).absolute()


def data() -> Path:
    return folder_from("APPLIANCE_TEST_DATA")


def models() -> Path:
    return folder_from("APPLIANCE_TEST_MODELS")


@contextmanager
def standard_bundle(precision: Precision | None = None) -> Iterator[Path]:
    with TemporaryDirectory() as scratch:
        yield build_standard(Path(scratch) / "b", Sources.obtain(models()), Tuning.shipped(), precision).path


@cache
def standard_networks(precision: Precision | None = None) -> Networks:
    with standard_bundle(precision) as path:
        return Networks.load(Bundle.open(path))


def people_in(root: Path) -> dict[str, list[Path]]:
    return {folder.name: sorted(folder.iterdir()) for folder in sorted(root.iterdir()) if folder.is_dir()}


def row(what: str, figure: str, target: str = "", met: bool | None = None) -> None:
    verdict = "" if met is None else "met" if met else "MISSED"
    print(f"| {what} | {figure} | {target} | {verdict} |", flush=True)


def share(count: int, total: int) -> str:
    return f"{count} of {total:,} ({100 * count / total:.2f}%)"


@dataclass(frozen=True)
class Site:
    home: Path

    @property
    def environment(self) -> dict[str, str]:
        own = {"APPLIANCE_HOME": str(self.home), "APPLIANCE_MODELS": str(models())}
        return {**os.environ, **own, "PYTHONDONTWRITEBYTECODE": ""}  # An installed program has its bytecode.

    def __call__(self, *words: object) -> str:
        result = subprocess.run([*COMMAND, *map(str, words)], env=self.environment, capture_output=True, text=True)
        if result.returncode > 1:
            sys.exit(result.stderr)
        return result.stdout

    def json(self, *words: object) -> list[dict[str, Any]]:
        return [json.loads(line) for line in self(*words, "--json").splitlines()]

    def enrol(self, people: Mapping[str, Sequence[Path]], *options: str) -> set[str]:
        """Import these people's photos, and give the names of those who were taken."""
        with TemporaryDirectory() as scratch:
            for name, photos in people.items():
                (Path(scratch) / name).mkdir()
                for photo in photos:
                    shutil.copy(photo, Path(scratch) / name)
            lines = self.json("enroll", "--import", scratch, "--consent", "benchmark", *options)
        return {line["person"] for line in lines if line["event"] == "enrolled"}


@contextmanager
def new_site(bundle: str = "standard") -> Iterator[Site]:
    with TemporaryDirectory() as scratch:
        site = Site(Path(scratch) / "site")
        site("init", "--bundle", bundle)
        yield site
