"""Getting the bundle that a user has asked for."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from appliance.preparation import hub
from appliance.preparation.standard import Sources, Tuning, build_standard
from appliance.recognition.bundle import Bundle, builtin_path
from appliance.recognition.networks import Networks

HOW_TO_GET = (
    "connect to the internet, or put the files that docs/bundles.md lists in a folder and set APPLIANCE_MODELS "
    "to it; then run `appliance models install standard`"
)


@dataclass(frozen=True)
class Choice:
    """A bundle that is ready to install, and what its user should know of it."""

    networks: Networks  # Loaded, and so known to pass their self-tests.
    warning: str | None = None


@contextmanager
def chosen_bundle(name: str | None, models: Path | None, progress: hub.Progress | None = None) -> Iterator[Choice]:
    """`standard`, `builtin` or a file. With no name, `standard` if it can be had, and otherwise `builtin`."""
    with TemporaryDirectory() as scratch:
        warning = None
        if name in (None, "standard"):
            try:
                sources = Sources.obtain(models, progress)
                bundle = build_standard(Path(scratch) / "standard.bundle", sources, Tuning.shipped())
                if sources.no_liveness_because:
                    warning = f"{sources.no_liveness_because}. Nothing can judge liveness, so a face counts only "
                    warning += f"together with a card or PIN. To get the liveness networks, {HOW_TO_GET}."
            except hub.NetworkUnavailable as error:
                if name:
                    raise
                bundle = Bundle.open(builtin_path())
                warning = f"{error}. Using the builtin bundle, on which a face counts only together with a card "
                warning += f"or PIN. To get the standard networks, {HOW_TO_GET}."
        else:
            bundle = Bundle.open(builtin_path() if name == "builtin" else Path(name))
        yield Choice(Networks.load(bundle), warning)
