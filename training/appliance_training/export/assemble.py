"""Putting trained methods beside a base's detector and experts, and giving them a vote where they earn one."""

from collections.abc import Callable, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from appliance.app.models.crops import restored
from appliance.domain.errors import ApplianceError
from appliance.domain.kinds import Spectrum
from appliance.recognition.bundle import Bundle, write_bundle
from appliance.recognition.manifest import Design, Matcher, Rule
from appliance.recognition.networks import Networks
from appliance.recognition.notes import SUFFIX, notes_of
from appliance_training.export.method import Method
from appliance_training.export.thresholds import (
    LEAST_GAIN,
    PEOPLE_FOR_THRESHOLDS,
    WEAK_CLAIM_RATE,
    can_calibrate,
    fair_scores,
    matcher_from,
    misses_at,
)
from appliance_training.trials import Described, claims


def export(
    methods: Sequence[Method], base: Bundle, out: Path, rule: Rule | None, alone: bool, tell: Callable[[str], None]
) -> Bundle:
    """With no `rule`, experts are weighed by an SVM, and only where that helps on people whom none has seen."""
    names = [method.description.expert.name for method in methods]
    if len(set(names)) < len(names):
        raise ApplianceError(f"two files hold the same method: {', '.join(names)}")
    for description in (method.description for method in methods):
        if description.needs_base and (alone or description.needs_base != base.design.name):
            raise ApplianceError(f"{description.expert.name} works only beside --base {description.needs_base}")
    design = _joined(methods, base.design, out.stem, alone)
    graphs = {name: base.graph(name) for name in base.design.graph_names}
    graphs |= {_graph_name(method): method.graph for method in methods}
    notes = {name + SUFFIX: method.notes for name, method in zip(names, methods, strict=True)}
    with TemporaryDirectory() as scratch:
        draft = Networks.load(write_bundle(Path(scratch) / out.name, design, graphs, notes))
        # Each set of spectra builds on the one before, so the fewest come first.
        for spectra in sorted(
            {method.description.expert.spectra for method in methods if method.description.held_out}, key=len
        ):
            if fused := _fused(draft, design, methods, spectra, rule, tell):
                design = design.model_copy(update={"matchers": _placed(fused, design)})
    voting = {name for matcher in design.matchers for name in matcher.experts}
    for name in names:
        tell(f"{name}: " + ("takes part in decisions" if name in voting else "its score is logged, but has no vote"))
    return write_bundle(out, design, graphs, notes)


def _graph_name(method: Method) -> str:
    return f"trained/{method.description.expert.graph}"


def _joined(methods: Sequence[Method], base: Design, name: str, alone: bool) -> Design:
    added = tuple(method.description.expert.model_copy(update={"graph": _graph_name(method)}) for method in methods)
    taken = {expert.name for expert in added}

    def renamed(expert: str) -> str:
        return f"{base.name}_{expert}" if expert in taken else expert

    experts = tuple(each.model_copy(update={"name": renamed(each.name)}) for each in base.experts if not alone)
    matchers = tuple(
        each.model_copy(update={"experts": tuple(map(renamed, each.experts))}) for each in base.matchers if not alone
    )
    design = base.model_copy(
        update={
            "name": " ".join(name.split())[:80] or "exported",
            "origin": "; ".join([base.origin, *(method.description.origin for method in methods)]),
            "simulated": base.simulated or any(method.description.simulated for method in methods),
            "experts": experts + added,
            "matchers": matchers,
        }
    )
    for description in (method.description for method in reversed(methods)):
        if description.matcher and (alone or not description.held_out):
            design = design.model_copy(update={"matchers": _placed(description.matcher, design)})
    if not design.matchers:
        raise ApplianceError("no method has thresholds of its own, so none can decide alone: train on more people")
    return design


def _placed(matcher: Matcher, design: Design) -> tuple[Matcher, ...]:
    """Ahead of the matchers that were there, except those for real NIR, which nothing synthesised outranks."""
    nir = [each for each in design.matchers if design.spectra_of(each) == {"nir"}]
    return (*nir, matcher, *(each for each in design.matchers if each not in nir))


def _fused(
    draft: Networks,
    design: Design,
    methods: Sequence[Method],
    spectra: frozenset[Spectrum],
    rule: Rule | None,
    tell: Callable[[str], None],
) -> Matcher | None:
    own = [method.description for method in methods if method.description.expert.spectra == spectra]
    own = [description for description in own if description.held_out]
    incumbent = next((each for each in design.matchers if design.spectra_of(each) <= spectra), None)
    experts = list(dict.fromkeys([*(incumbent.experts if incumbent else ()), *(each.expert.name for each in own)]))
    if len(experts) == 1:
        return None
    trained_on = np.concatenate([notes.trained_on for notes in notes_of(draft.bundle).values()])
    seen = {each.person for each in own[0].held_out if np.uint64(each.fingerprint) in trained_on}
    described = [
        Described.of(each.person, each.setting, restored(each.crop).views(draft.finder.detector), draft.experts)
        for each in own[0].held_out
        if each.person not in seen
    ]
    made = claims(described, {name: name for name in experts})
    label = " + ".join(experts)
    if made is None or not can_calibrate(made):
        tell(f"{label}: too few people were left unseen to set thresholds; collect {PEOPLE_FOR_THRESHOLDS} or more")
        return None
    rate = incumbent.claim_rate if incumbent else WEAK_CLAIM_RATE
    missed = misses_at(made, fair_scores(made, rule or "weighted"), rate)
    before = misses_at(made, made.scores(incumbent), rate) if incumbent else 1.0
    tell(
        f"{label}: misses {missed:.1%} of {made.people} unseen people's pictures, against {before:.1%} unfused, "
        "with as many strangers let in"
    )
    if rule is None and not missed < LEAST_GAIN * before:
        return None
    source = own[0].origin.partition(" trained on ")[2]
    return matcher_from(made, rule or "weighted", source, incumbent.claim_rate if incumbent else None)
