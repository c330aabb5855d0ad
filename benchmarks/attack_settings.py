"""Chooses the liveness bars with one source left out in turn, and reports the rates on the source left out.

Each take's cues are recorded once, and replayed to the door's own evaluator with the take's own face enrolled.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import product

import numpy as np
from harness import row, share, standard_networks
from takes import Take, all_takes

from appliance.access.evaluator import AttemptEvaluator
from appliance.capture.frame import Frame
from appliance.domain.person import Person
from appliance.domain.reasons import Reason
from appliance.recognition.evidence import Focus, Sighting
from appliance.recognition.gallery import Gallery
from appliance.recognition.networks import Networks
from appliance.recognition.pipeline import FacePipeline
from appliance.recognition.scoring import template
from appliance.vision.liveness.combine import Bars

OWNER = Person(id="owner", number=1, name="owner", factors="face", consents=())
CHOICES = [Bars(*pair) for pair in product(np.arange(0.5, 2.6, 0.25).tolist(), np.arange(-2, 0.1, 0.25).tolist())]
# The condition, whether a card is given, and how many refused owners one granted attack is worth.
TRIALS = (("as taken", False, 10), ("as taken", True, 1), ("grey", True, 1))


@dataclass(frozen=True)
class Recorded:
    """What vision made of each frame of a take."""

    source: str
    live: bool
    sightings: list[Sighting]
    gallery: Gallery


def record(networks: Networks, take: Take, condition: str) -> Recorded:
    pipeline = FacePipeline(networks, 48)
    frames = (Frame(image, index / 10) for index, image in enumerate(take.images(condition)))
    sightings = [sighting for frame in frames if (sighting := pipeline.look(frame, Focus(claimed=True)))]
    gallery = Gallery(networks.bundle.design, 1e-3)
    if shots := [each.evidence.vectors for each in sightings if each.evidence]:
        gallery.put(OWNER.number, template(shots))
    return Recorded(take.source, take.kind == "live", sightings, gallery)


def granted(take: Recorded, with_card: bool, bars: Bars) -> bool:
    evaluator = AttemptEvaluator(take.gallery, lambda _: OWNER, bars=bars)
    decisions = evaluator.expect(OWNER, 0) if with_card else []
    for sighting in take.sightings:
        turned = sighting.evidence and sighting.evidence.turned and not with_card
        decisions += evaluator.see(replace(sighting, flaw=Reason.TURNED) if turned else sighting)
    return any(decision.granted for decision in decisions + evaluator.finish(1, recording_ended=True))


def errors(takes: Iterable[Recorded], with_card: bool, bars: Bars) -> Counter[tuple[str, bool]]:
    """Refused owners and granted attacks, by source and by whether the take is live."""
    return Counter((take.source, take.live) for take in takes if granted(take, with_card, bars) != take.live)


def best_bars(table: dict[Bars, list[Counter[tuple[str, bool]]]], sources: Sequence[str]) -> Bars:
    """The cheapest on these sources, and of equals the middle one."""

    def cost(bars: Bars) -> int:
        trials = zip(TRIALS, table[bars], strict=True)
        return sum(count[each, True] + worth * count[each, False] for (*_, worth), count in trials for each in sources)

    cheapest = [bars for bars in table if cost(bars) == min(map(cost, table))]
    return cheapest[len(cheapest) // 2]


def settings() -> None:
    networks = standard_networks()
    conditions = dict.fromkeys(condition for condition, *_ in TRIALS)
    recorded = {each: [record(networks, take, each) for take in all_takes()] for each in conditions}
    table = {bars: [errors(recorded[each], card, bars) for each, card, _ in TRIALS] for bars in CHOICES}
    sources = list(dict.fromkeys(take.source for take in all_takes()))
    row("Bars chosen on all sources", str(best_bars(table, sources)), str(Bars()))
    left_out = [Counter[bool]() for _ in TRIALS]
    for source in sources:
        bars = best_bars(table, [other for other in sources if other != source])
        figures = []
        for total, count in zip(left_out, table[bars], strict=True):
            total.update({live: count[source, live] for live in (True, False)})
            figures.append(f"{count[source, True]} and {count[source, False]}")
        row(f"{source} left out, {bars}: owners refused and attacks granted, in each trial", "; ".join(figures))
    takes = Counter(take.kind == "live" for take in all_takes())
    for (condition, card, _), total in zip(TRIALS, left_out, strict=True):
        figure = (
            f"{share(total[True], takes[True])} owners refused; {share(total[False], takes[False])} attacks granted"
        )
        row(f"Each source left out, {condition}, {'with a card' if card else 'face alone'}", figure)
