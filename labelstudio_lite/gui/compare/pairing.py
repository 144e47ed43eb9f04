"""The selected shape with its counterpart in the other layer, followed through a drag."""

from dataclasses import dataclass

import numpy as np

from labelstudio_lite.compare.comparison import Status
from labelstudio_lite.compare.findings import Findings, Verdict, find_around
from labelstudio_lite.compare.footprints import as_compared
from labelstudio_lite.compare.measures import Pairs
from labelstudio_lite.gui.compare.live import Live, Matched
from labelstudio_lite.labels import Flag, Shapes

REACH = 1.5
"""A shape that touches nothing is measured against the nearest within this many times its size."""


@dataclass(frozen=True, eq=False)
class Focus:
    title: str
    status: Status
    is_truth: bool
    shape: Shapes
    partner: Shapes | None
    pairs: Pairs | None
    """The prediction against the truth, as the protocol compares them."""

    @property
    def score(self) -> float | None:
        scores = (float(side.score[0]) for side in (self.shape, self.partner) if side)
        return next((score for score in scores if not np.isnan(score)), None)


def finding_of(here: Matched, is_truth: bool, id: int) -> Findings | None:
    """The one row that is about this shape."""
    shapes = (here.comparison.truth if is_truth else here.comparison.predictions).shapes
    if not len(rows := np.flatnonzero(shapes.id == id)):
        return None
    findings = find_around(here.comparison, here.outcome, shapes.bounds[rows[0]])
    if is_truth:
        own = (findings.truth == rows[0]) & (findings.verdict >= Verdict.MISSED)
    else:
        own = (findings.prediction == rows[0]) & (findings.verdict != Verdict.MISSED)
    return findings[own] if own.any() else None


def at_rest(live: Live, here: Matched, layer: int, shape: Shapes) -> Focus:
    """With the partner and the verdict that the gallery shows too."""
    is_truth = layer == live.choice.truth
    if layer not in (live.choice.truth, live.choice.run):
        return moving(live, here, layer, shape, None)
    if (finding := finding_of(here, is_truth, shape.id[0])) is None:
        return Focus("Not counted", Status.IGNORED, is_truth, shape, None, None)
    comparison = here.comparison
    verdict, other = Verdict(finding.verdict[0]), (finding.prediction if is_truth else finding.truth)[0]
    others = (comparison.predictions if is_truth else comparison.truth).shapes
    title = verdict.text.capitalize()
    if verdict == Verdict.MISSED and other >= 0 and (cause := finding_of(here, False, others.id[other])):
        title = Verdict(cause.verdict[0]).text.capitalize()
    elif verdict == Verdict.MISSED and other < 0:
        at_any_score = comparison.match(live.iou)
        if len(weak := at_any_score.prediction[at_any_score.truth == finding.truth[0]]):
            title, other = "Missed: low score", weak[0]
    partner = others[other] if other >= 0 else _best_partner(here, is_truth, shape, unmatched=True)
    return Focus(title, verdict.status, is_truth, shape, partner, _pairs(here, is_truth, shape, partner))


def moving(live: Live, here: Matched, layer: int, shape: Shapes, partner: Shapes | None) -> Focus:
    """A partner is kept for as long as the two overlap, and after that until there is a better one."""
    is_truth = layer == live.choice.truth
    pairs = _pairs(here, is_truth, shape, partner)
    if not (pairs and pairs.iou[0]) and (found := _best_partner(here, is_truth, shape)):
        partner, pairs = found, _pairs(here, is_truth, shape, found)
    wrong = Status.MISS if is_truth else Status.FALSE_POSITIVE
    if not (pairs and partner):
        return Focus("Nothing near", wrong, is_truth, shape, None, None)
    if partner.label[0] != shape.label[0]:
        return Focus("Another class", wrong, is_truth, shape, partner, pairs)
    if here.comparison.protocol.passes(pairs.iou, live.iou)[0]:
        return Focus("Enough overlap", Status.MATCH, is_truth, shape, partner, pairs)
    return Focus("Too little overlap", wrong, is_truth, shape, partner, pairs)


def _pairs(here: Matched, is_truth: bool, shape: Shapes, partner: Shapes | None) -> Pairs | None:
    if partner is None:
        return None
    predicted, true = (partner, shape) if is_truth else (shape, partner)
    return as_compared(predicted, true, here.comparison.truth.images[0], here.comparison.protocol)


def _best_partner(here: Matched, is_truth: bool, shape: Shapes, *, unmatched: bool = False) -> Shapes | None:
    """Of the nearest few, the one with the most overlap."""
    others = (here.comparison.predictions if is_truth else here.comparison.truth).shapes
    bounds = shape.bounds[0]
    margin = REACH * (bounds[2:] - bounds[:2]).max()
    rows = np.flatnonzero(others.within(bounds + margin * np.array([-1, -1, 1, 1])))
    rows = rows[(others.flags[rows] & int(Flag.IGNORE)) == 0]
    status = (here.outcome.prediction_status if is_truth else here.outcome.truth_status)[rows]
    rows = rows[(status != Status.BELOW_SCORE) & ~(unmatched & (status == Status.MATCH))]
    if not len(rows):
        return None
    near = others[rows[np.argsort(np.abs(others.bounds[rows] - bounds).sum(axis=1))[:4]]]
    pairs = _pairs(here, is_truth, shape[[0] * len(near)], near)
    return near[int(pairs.iou.argmax()) if pairs else 0]
