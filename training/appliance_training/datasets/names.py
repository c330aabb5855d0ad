"""Data sets whose labels are in the names of their folders and files."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from appliance.capture.photos import PHOTO_SUFFIXES, entries_in
from appliance.domain.errors import ApplianceError
from appliance.domain.kinds import Spectrum
from appliance_training.datasets.labels import SPECTRUM_WORDS, condition_named, spectrum_named
from appliance_training.datasets.model import Condition, Sample

MAX_DEPTH = 8
MAX_WILDCARDS = 12


def _word(choices: Iterable[str]) -> re.Pattern[str]:
    return re.compile(rf"(?<![^\W\d_])(?:{'|'.join(choices)})(?![^\W\d_])", re.IGNORECASE)


_SPECTRUM = _word(SPECTRUM_WORDS)
_UNCLEAR = _word(("ir", "infrared"))
_LIGHT = _word(("frontal", "lateral", "left", "right", "top", "bottom"))
_GLASSES = _word((r"(?:(?:no|without)[\s_-]?)?glasses",))


@dataclass(frozen=True)
class _Picture:
    path: Path
    spectrum: Spectrum
    person: str
    session: str
    condition: Condition
    shot: tuple[str, ...]  # What else the pictures of one moment have in common.


def photos_below(folder: Path, depth: int = 0) -> Iterator[Path]:
    if depth > MAX_DEPTH:
        raise ApplianceError(f"{folder}: folders are nested more than {MAX_DEPTH} deep")
    for entry in entries_in(folder):
        if entry.is_dir():
            yield from photos_below(entry, depth + 1)
        elif entry.suffix.lower() in PHOTO_SUFFIXES:
            yield entry


def read_folders(root: Path) -> list[Sample]:
    """A folder for each person. Below it, words name the spectrum and condition, and folders the session."""
    pictures = []
    for path in photos_below(root):
        parts = list(path.relative_to(root).with_suffix("").parts)
        if len(parts) > 2 and parts[0].casefold() in SPECTRUM_WORDS:
            parts[:2] = parts[1], parts[0]
        if len(parts) > 1:
            pictures.append(_in_folder(path, parts[0], parts[1:]))
    return _paired(pictures)


def _in_folder(path: Path, person: str, parts: list[str]) -> _Picture:
    # Files often repeat the person's name, which is no label even if it is Frank Left.
    parts = [part.removeprefix(person) if len(person) > 2 else part for part in parts]
    name = "/".join(parts)
    spectra = {spectrum_named(word, path) for word in _SPECTRUM.findall(name)}
    if len(spectra) > 1 or (not spectra and _UNCLEAR.search(name)):
        raise ApplianceError(f"{path}: the spectrum is unclear: name it visible, nir or thermal")
    light, glasses = (next(iter(words.findall(name)), "") for words in (_LIGHT, _GLASSES))
    *folders, shot = (re.sub(r"[\s_.-]+", " ", _SPECTRUM.sub("", part)).strip().casefold() for part in parts)
    session = "/".join(filter(None, folders))
    condition = condition_named(light, glasses, path)
    return _Picture(path, spectra.pop() if spectra else "visible", person, session, condition, (shot,))


def read_patterns(root: Path, patterns: Sequence[str]) -> list[Sample]:
    """Each pattern is `[SPECTRUM=]PATTERN`. Pictures pair up where all their `{fields}` agree."""
    photos = list(photos_below(root))
    pictures = []
    for pattern in patterns:
        spectrum, _, shape = pattern.rpartition("=")
        expression = _expression(shape)
        matches = [(path, expression.fullmatch(path.relative_to(root).as_posix())) for path in photos]
        if not any(match for _, match in matches):
            example = f"such as {photos[0].relative_to(root)}" if photos else "as there are none"
            raise ApplianceError(f"{root}: the pattern {shape!r} fits none of the pictures, {example}")
        pictures += [_matched(path, match.groupdict(), spectrum) for path, match in matches if match]
    return _paired(pictures)


def _expression(pattern: str) -> re.Pattern[str]:
    pieces = re.split(r"(\{[A-Za-z]+\}|\*+)", pattern.replace("\\", "/").casefold())
    if "{person}" not in pieces:
        raise ApplianceError(f"the pattern {pattern!r} has no {{person}} field")
    if len(pieces) // 2 > MAX_WILDCARDS:
        raise ApplianceError(f"the pattern {pattern!r} has more than {MAX_WILDCARDS} fields and stars")
    expression = ""
    for index, piece in enumerate(pieces):
        if index % 2 == 0:
            expression += re.escape(piece)
        elif piece.startswith("*"):
            expression += "[^/]*"
        else:
            expression += f"(?P={piece[1:-1]})" if piece in pieces[:index] else f"(?P<{piece[1:-1]}>[^/]+?)"
    return re.compile(expression, re.IGNORECASE)


def _matched(path: Path, fields: dict[str, str], spectrum: str) -> _Picture:
    named = spectrum_named(fields.pop("spectrum", spectrum or "visible"), path)
    person, session = fields.pop("person"), fields.pop("session", "")
    condition = condition_named(fields.pop("light", ""), fields.pop("glasses", ""), path)
    return _Picture(path, named, person, session, condition, tuple(fields[name] for name in sorted(fields)))


def _paired(pictures: list[_Picture]) -> list[Sample]:
    if len({picture.spectrum for picture in pictures}) == 1:
        return [Sample(one.person, one.session, one.condition, {one.spectrum: one.path}) for one in pictures]
    moments: dict[tuple[str, str, Condition, tuple[str, ...]], dict[Spectrum, Path]] = {}
    for picture in pictures:
        paths = moments.setdefault((picture.person, picture.session, picture.condition, picture.shot), {})
        if (other := paths.setdefault(picture.spectrum, picture.path)) != picture.path:
            raise ApplianceError(
                f"{picture.path}: cannot be told from {other} when pairing: "
                "rename one, or add a field such as {shot} to the pattern"
            )
    return [Sample(*moment[:3], paths) for moment, paths in moments.items()]
