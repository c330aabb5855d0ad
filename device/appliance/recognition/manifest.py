"""What a bundle says about itself. docs/bundles.md describes the format."""

from collections.abc import Collection
from itertools import pairwise
from typing import Annotated, Literal, Self, TypeAlias

from pydantic import Field, model_validator

from appliance.domain.checked import Checked
from appliance.domain.kinds import CropKind, Spectrum

FORMAT = 1
EXPERT_NAME = r"^[a-z][a-z0-9_]{0,59}$"
Rule: TypeAlias = Literal["average", "max", "min", "product", "weighted"]
Rate: TypeAlias = Annotated[float, Field(gt=0, lt=1)]


class DetectorEntry(Checked):
    """The kind of detector, and its graph."""

    kind: Literal["yunet", "cascade"]
    graph: str  # For a cascade, the graph that places landmarks.


class LivenessEntry(Checked):
    """A liveness network, and how many times the face's box it looks at."""

    graph: str
    grow: float = Field(ge=1)


class CropEntry(Checked):
    """One input of an expert: which crop, of which spectrum."""

    spectrum: Spectrum
    kind: CropKind


class ExpertEntry(Checked):
    """A graph from crops to a vector, under the name that its scores are reported by."""

    name: str = Field(pattern=EXPERT_NAME)
    graph: str
    inputs: tuple[CropEntry, ...] = Field(min_length=1)
    # The expert whose template is compared instead, for people not enrolled in this one's spectra.
    stand_in: str | None = None
    # An earlier expert of the same inputs. The graph then takes that one's outputs, in place of the crops.
    after: str | None = None

    @property
    def spectra(self) -> frozenset[Spectrum]:
        return frozenset(crop.spectrum for crop in self.inputs)


class Calibration(Checked):
    """The scores that strangers reach at falling rates."""

    rates: tuple[Rate, ...] = Field(min_length=2)
    scores: tuple[float, ...]
    measured_to: Rate  # Lower rates are extrapolated.
    source: str

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        falling = all(before > after for before, after in pairwise(self.rates))
        rising = all(before <= after for before, after in pairwise(self.scores))
        if not (falling and rising and len(self.rates) == len(self.scores)):
            raise ValueError("expected falling rates, each with a score no lower than the last")
        if self.rates[-1] < self.measured_to / 100.001:
            raise ValueError("extrapolated more than a hundredfold past its data")
        return self


class Matcher(Checked):
    """How the experts of one set of spectra make one score, and what that score means."""

    experts: tuple[str, ...] = Field(min_length=1)
    rule: Rule = "average"
    weights: tuple[float, ...] = ()
    bias: float = 0.0
    calibration: Calibration
    claim_rate: Rate  # How often a stranger may pass with someone's card or PIN.
    face_alone: bool  # False when the owner would nearly always be missed at a face-alone threshold.

    @model_validator(mode="after")
    def _weighted(self) -> Self:
        if len(self.weights) != (len(self.experts) if self.rule == "weighted" else 0):
            raise ValueError("expected a weight for each expert under the weighted rule, and none otherwise")
        return self


class GraphEntry(Checked):
    """A graph's hash, and its known answers to two test patterns."""

    sha256: str
    self_test: tuple[tuple[float, ...], tuple[float, ...]]


class Design(Checked):
    """The part of a manifest that its author writes."""

    name: str = Field(pattern=r"^[^\x00-\x1f]{1,80}$")
    origin: str
    licence: str
    simulated: bool = False  # True when any part was trained on a simulated spectrum.
    detector: DetectorEntry
    liveness: tuple[LivenessEntry, ...] = ()
    experts: tuple[ExpertEntry, ...] = Field(min_length=1, max_length=32)
    matchers: tuple[Matcher, ...] = Field(min_length=1, max_length=32)  # The preferred one first.

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        names = [expert.name for expert in self.experts]
        if len(set(names)) != len(names):
            raise ValueError(f"expected experts with different names, got {names}")
        wanted = {name for matcher in self.matchers for name in matcher.experts}
        if unknown := (wanted | {expert.stand_in for expert in self.experts if expert.stand_in}) - set(names):
            raise ValueError(f"no expert is named {min(unknown)}")
        for place, expert in enumerate(self.experts):
            earlier = [each.name for each in self.experts[:place] if each.inputs == expert.inputs]
            if expert.after and expert.after not in earlier:
                raise ValueError(f"expected {expert.after} before {expert.name}, and with the same inputs")
        return self

    def matchers_of(self, experts: Collection[str]) -> list[Matcher]:
        """Those that need no other experts than these."""
        return [matcher for matcher in self.matchers if all(name in experts for name in matcher.experts)]

    def spectra_of(self, matcher: Matcher) -> frozenset[Spectrum]:
        return frozenset().union(*(expert.spectra for expert in self.experts if expert.name in matcher.experts))

    def is_infrared(self, matcher: Matcher) -> bool:
        """Whether all of a matcher's experts compare NIR pictures with NIR templates."""
        experts = (expert for expert in self.experts if expert.name in matcher.experts)
        return all(expert.spectra == {"nir"} and not expert.stand_in for expert in experts)

    @property
    def graph_names(self) -> set[str]:
        parts: list[DetectorEntry | LivenessEntry | ExpertEntry] = [
            self.detector,
            *self.liveness,
            *self.experts,
        ]
        return {part.graph for part in parts}


class Manifest(Checked):
    """A design, with what packing it has added: the format, and a check of each graph."""

    format: int = FORMAT
    design: Design
    graphs: dict[str, GraphEntry]

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if absent := self.design.graph_names - self.graphs.keys():
            raise ValueError(f"the graph {min(absent)} is not listed")
        return self
