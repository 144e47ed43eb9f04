"""Going from error to error, and mending the ground truth where it was the one at fault."""

import numpy as np
from numpy.typing import NDArray

from labelstudio_lite.compare.comparison import Status
from labelstudio_lite.compare.findings import Verdict, find
from labelstudio_lite.editing.desk import Proposal
from labelstudio_lite.gui.compare.live import Live, Matched
from labelstudio_lite.gui.compare.pairing import finding_of
from labelstudio_lite.labels import Kind, Origin, Shapes
from labelstudio_lite.labels.layers import new_ids

BANDS = 6
"""Errors are visited as text is read, in this many lines to an image."""
MOST_EXPLAINED = 4_000
"""With more errors in an image, pairing its false positives with its misses would hold up the key."""
STOP = np.dtype([("band", np.int64), ("x", np.float64), ("layer", np.int64), ("id", np.int64)])
Stops = NDArray[np.void]


class Tour:
    """It remembers a place, not an error, so mending one does not send it back to the start."""

    def __init__(self, live: Live) -> None:
        self._live, self._session = live, live.session
        self._last: tuple[str, np.void] | None = None
        self._known: tuple[Matched, list[str], Stops] | None = None

    def step(self, direction: int) -> None:
        session, stops, selection = self._session, self._stops(), self._session.desk.selection
        selected = stops[(stops["layer"] == selection.layer) & np.isin(stops["id"], selection.ids[:1])]
        last = (
            selected[0] if len(selected) else self._last[1] if self._last and self._last[0] == session.image else None
        )
        first = 0 if direction > 0 else -1
        if last is None:
            place = first % max(1, len(stops))
        else:
            place = int(stops.searchsorted(last, "right" if direction > 0 else "left")) + first
        if not 0 <= place < len(stops):
            for image in self._images_with_errors(direction):
                session.go_to(image)
                if len(self._stops()):
                    break
                if not self._live.here():
                    return  # it is still being measured, and the next press goes on from here
            if not len(stops := self._stops()):
                session.say("No errors at these thresholds." if self._live.here() else "Still comparing this image.")
                return
            place = first % len(stops)
        self._last = session.image, stops[place]
        session.reveal(session.image, int(stops["layer"][place]), int(stops["id"][place]))
        session.say(f"Error {place + 1:,} of {len(stops):,} in this image")

    def _stops(self) -> Stops:
        """The open image's errors, in order."""
        if not (here := self._live.here()):
            return np.empty(0, STOP)
        hidden = self._session.project.hidden_classes
        if self._known and self._known[0] is here and self._known[1] == hidden:
            return self._known[2]
        choice, parts = self._live.choice, []
        false = here.outcome.prediction_status == Status.FALSE_POSITIVE
        missed = here.outcome.truth_status == Status.MISS
        if false.sum() + missed.sum() <= MOST_EXPLAINED:  # a false positive on a miss is seen with that one
            false[find(here.comparison, here.outcome, (false, missed)).blamed_misses().prediction] = False
        for layer, side, rows in (
            (choice.run, here.comparison.predictions, false),
            (choice.truth, here.comparison.truth, missed),
        ):
            shapes = side.shapes[rows]
            shapes = shapes[shapes.label_index(hidden) < 0]
            (x, y), part = shapes.corners.mean(axis=1).T, np.empty(len(shapes), STOP)
            part["band"], part["x"] = y * BANDS // self._session.desk.size[1], x
            part["layer"], part["id"] = layer, shapes.id
            parts.append(part)
        stops = np.concatenate(parts)
        self._known = here, hidden, stops[np.lexsort([stops[key] for key in ("id", "layer", "x", "band")])]
        return self._known[2]

    def _images_with_errors(self, direction: int) -> list[str]:
        """The other listed images, from the next one round."""
        if not (whole := self._live.per_image()):
            return []
        (places, outcome), listed = whole, self._session.listed_images[::direction]
        faulty = outcome.per_image[:, 1] + outcome.per_image[:, 2]
        start = listed.index(self._session.image) if self._session.image in listed else -1
        return [
            name for name in listed[start + 1 :] + listed[: max(0, start)] if name in places and faulty[places[name]]
        ]


def mend(live: Live) -> Proposal | None:
    """The change to the truth that makes the model right about the selected error, if one is selected."""
    desk, choice = live.session.desk, live.choice
    if (
        len(desk.selection.ids) != 1
        or desk.selection.layer not in (choice.truth, choice.run)
        or not (here := live.here())
    ):
        return None
    if live.session.project.layers[choice.truth].role == "predictions" or choice.truth in desk.locked_layers:
        return None
    comparison = here.comparison
    finding = finding_of(here, desk.selection.layer == choice.truth, desk.selection.ids[0])
    if finding is None or finding.verdict[0] == Verdict.MATCH:
        return None
    true = comparison.truth.shapes[finding.truth[0]] if finding.truth[0] >= 0 else Shapes.empty()
    if finding.prediction[0] < 0:
        return Proposal("Delete from truth", choice.truth, true, Shapes.empty())
    predicted = comparison.predictions.shapes[finding.prediction[0]]
    source = {"origin": Origin.ACCEPTED, "run": choice.run}
    if not len(true) or finding.truth[0] in here.outcome.matches.truth:
        added = predicted.replace(id=new_ids(1), score=np.nan, flags=0, **source)
        return Proposal("Add to truth", choice.truth, Shapes.empty(), added)
    if comparison.protocol.passes(finding.iou, live.iou)[0]:
        return Proposal("Change truth's class", choice.truth, true, true.replace(label=predicted.label, **source))
    fitted = predicted.as_kind(Kind(min(true.kind[0], predicted.kind[0])))
    geometry = {"kind": fitted.kind, "corners": fitted.corners, "outline": fitted.outline, "label": fitted.label}
    return Proposal("Move truth here", choice.truth, true, true.replace(**geometry, **source))
