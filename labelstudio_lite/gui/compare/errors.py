"""Going from error to error, and mending the ground truth where it was the one at fault."""

import numpy as np

from labelstudio_lite.compare.findings import Verdict
from labelstudio_lite.editing.desk import Proposal
from labelstudio_lite.gui.compare.live import Live
from labelstudio_lite.gui.compare.pairing import finding_of
from labelstudio_lite.labels import Kind, Origin, Shapes
from labelstudio_lite.labels.layers import new_ids

BANDS = 6
"""Errors are visited as text is read, in this many lines to an image."""
Stop = tuple[int, float, int, int]
"""Band, x, layer and id."""


class Tour:
    """It remembers a place, not an error, so mending one does not send it back to the start."""

    def __init__(self, live: Live) -> None:
        self._live, self._session = live, live.session
        self._last: tuple[str, Stop] | None = None

    def step(self, direction: int) -> None:
        session = self._session
        stops = self._stops()[::direction]
        selected = (stop for stop in stops if stop[2] == session.desk.selection.layer)
        last = self._last[1] if self._last and self._last[0] == session.image else None
        last = next((stop for stop in selected if stop[3] in session.desk.selection.ids[:1]), last)
        ahead = [stop for stop in stops if last is None or (stop > last if direction > 0 else stop < last)]
        if not ahead:
            for image in self._images_with_errors(direction):
                session.go_to(image)
                if ahead := self._stops()[::direction]:
                    break
                if not self._live.here():
                    return  # it is still being measured, and the next press goes on from here
            else:
                ahead = self._stops()[::direction]
        if not ahead:
            session.say("No errors at these thresholds.")
            return
        self._last, stops = (session.image, ahead[0]), self._stops()
        session.reveal(session.image, *ahead[0][2:])
        session.say(f"Error {stops.index(ahead[0]) + 1:,} of {len(stops):,} in this image")

    def _stops(self) -> list[Stop]:
        if not (here := self._live.here()):
            return []
        findings, choice, desk = here.findings, self._live.choice, self._session.desk
        false = findings.prediction[findings.verdict < Verdict.MISSED]
        # A miss that a false positive was blamed on is seen with that one.
        missed = findings.truth[(findings.verdict == Verdict.MISSED) & (findings.prediction < 0)]
        hidden = [entry.name for entry in self._session.project.classes if entry.hidden]
        stops: list[Stop] = []
        for layer, side, rows in (
            (choice.run, here.comparison.predictions, false),
            (choice.truth, here.comparison.truth, missed),
        ):
            shapes = side.shapes[rows]
            shapes = shapes[shapes.label_index(hidden) < 0]
            for (x, y), id in zip(shapes.corners.mean(axis=1).tolist(), shapes.id.tolist(), strict=True):
                stops.append((int(y * BANDS // desk.size[1]), x, layer, id))
        return sorted(stops)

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
    findings, comparison = here.findings, here.comparison
    row = finding_of(here, desk.selection.layer == choice.truth, desk.selection.ids[0])
    if row is None or findings.verdict[row] == Verdict.MATCH:
        return None
    true = comparison.truth.shapes[findings.truth[row]] if findings.truth[row] >= 0 else Shapes.empty()
    if findings.prediction[row] < 0:
        return Proposal("Delete from truth", choice.truth, true, Shapes.empty())
    predicted = comparison.predictions.shapes[findings.prediction[row]]
    source = {"origin": Origin.ACCEPTED, "run": choice.run}
    if not len(true) or findings.truth[row] in here.outcome.matches.truth:
        added = predicted.replace(id=new_ids(1), score=np.nan, flags=0, **source)
        return Proposal("Add to truth", choice.truth, Shapes.empty(), added)
    if comparison.protocol.passes(findings.iou[row : row + 1], live.iou)[0]:
        return Proposal("Change truth's class", choice.truth, true, true.replace(label=predicted.label, **source))
    fitted = predicted.as_kind(Kind(min(true.kind[0], predicted.kind[0])))
    geometry = {"kind": fitted.kind, "corners": fitted.corners, "outline": fitted.outline, "label": fitted.label}
    return Proposal("Move truth here", choice.truth, true, true.replace(**geometry, **source))
