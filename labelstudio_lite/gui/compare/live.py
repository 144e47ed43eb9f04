"""The comparison that the window shows: of the open image at once, and of the dataset in the background."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from PySide6.QtCore import QObject, QTimer, Signal

from labelstudio_lite.compare.comparison import Comparison, Counts, Outcome
from labelstudio_lite.compare.evaluation import Evaluation
from labelstudio_lite.compare.protocols import Protocol, choose_protocol
from labelstudio_lite.gui.jobs import Job
from labelstudio_lite.gui.session import Session
from labelstudio_lite.labels import Dataset, Kind, ShapeName, Shapes
from labelstudio_lite.labels.edits import ClassChange, ClassOrderChange, Edit, ShapeChange, StatusChange
from labelstudio_lite.labels.layers import LABELS, Area
from labelstudio_lite.progress import Progress
from labelstudio_lite.workflows.evaluate import compare, on_equal_terms
from labelstudio_lite.workflows.project import review

QUIET_AFTER_EDIT, QUIET_AFTER_SLIDER = 600, 150
"""Milliseconds without another change before the dataset's figures follow."""
MOST_AT_ONCE = 60_000
"""An image with more shapes than this is first compared in the background. A polygon counts as `POLYGON_COST`."""
POLYGON_COST = 60
LONG_NAME = 16


@dataclass(frozen=True)
class Choice:
    truth: int = LABELS
    run: int = 0
    rival: int = 0
    """A second run, or 0."""
    protocol: str | None = None
    shape: ShapeName | None = None


@dataclass(frozen=True, eq=False)
class Matched:
    """The open image at the sliders' values."""

    comparison: Comparison
    outcome: Outcome


class Live(QObject):
    changed = Signal()
    """The choice, or any count."""
    analysed = Signal()
    """`result`, `rival` and `problem` are new."""

    def __init__(self, session: Session, parent: QObject) -> None:
        super().__init__(parent)
        self.session, self.choice, self.iou, self.active = session, Choice(), 0.5, False
        self.result: Evaluation | None = None
        self.rival: Evaluation | None = None
        self.problem = ""
        """Why there is no `result`."""
        self.outdated = False
        """Whether `result` is from before the last edit."""
        self._runs: list[Evaluation] = []
        self._datasets: dict[int, Dataset] = {}
        self._whole: tuple[Comparison, Outcome] | None = None
        self._places: dict[str, int] = {}
        self._here: Matched | None = None
        self._here_key: tuple[object, ...] = ()
        self._jobs: dict[str, Job] = {}
        self._score = session.min_score
        self._rescore_timer = QTimer(self, singleShot=True, interval=QUIET_AFTER_EDIT)
        self._rescore_timer.timeout.connect(self._rescore)
        self._analyse_timer = QTimer(self, singleShot=True, interval=QUIET_AFTER_SLIDER)
        self._analyse_timer.timeout.connect(self._analyse)
        session.edited.connect(self._follow_edit)
        session.shown_changed.connect(self._follow_canvas)
        session.jobs.changed.connect(self._follow_jobs)

    @property
    def busy(self) -> bool:
        waiting = self._rescore_timer.isActive() or self._analyse_timer.isActive()
        return waiting or any(job.running for job in self._jobs.values())

    @property
    def names(self) -> tuple[str, str]:
        """Of the run and its rival."""
        layers = self.session.project.layers
        first, second = (layers[id].name if id in layers else "" for id in (self.choice.run, self.choice.rival))
        return first, second

    @property
    def short_names(self) -> tuple[str, str]:
        """Where they are long, without the words that both begin with."""
        first, second = self.names
        shared = re.match(r"(.*[-_ /]).+\n\1.", f"{first}\n{second}")
        cut = shared.end(1) if shared and max(len(first), len(second)) > LONG_NAME else 0
        return first[cut:], second[cut:]

    def start(self, choice: Choice) -> None:
        self._forget()
        self.choice, self.active, self.problem = choice, True, "Scoring the dataset…"
        self._rescore()
        self.analysed.emit()

    def stop(self) -> None:
        self._forget()
        self.active, self.problem = False, ""
        self.analysed.emit()

    def set_iou(self, iou: float) -> None:
        self.iou = iou
        self._analyse_timer.start()
        self._restyle()

    def here(self) -> Matched | None:
        """None while a very full image is still being measured."""
        session, project, choice = self.session, self.session.project, self.choice
        if not (self.active and session.image and {choice.truth, choice.run} <= project.layers.keys()):
            return None
        tables = project.shapes(session.image, choice.truth), project.shapes(session.image, choice.run)
        rules = self._runs[0].comparison.protocol if self._runs else None
        status = project.statuses(choice.truth).get(session.image)
        key = (*map(_Same, tables), session.image, project.class_names, rules, status, self._truth_score)
        if key != self._here_key:
            self._here_key = key
            self._measure(tables, rules, status.areas if status and not status.done else ())
        if self._here and not self._is_current(self._here.outcome):
            self._match(self._here.comparison)
        return self._here

    def per_image(self) -> tuple[dict[str, int], Outcome] | None:
        """The dataset's images with their places, and its outcome at the sliders' values."""
        if not self._runs:
            return None
        comparison = self._runs[0].comparison
        if not (self._whole and self._whole[0] is comparison and self._is_current(self._whole[1])):
            self._whole = comparison, comparison.outcome(self.iou, self.session.min_score)
        return self._places, self._whole[1]

    def totals(self) -> Counts | None:
        """Over the dataset, with the open image as it is now."""
        if not (whole := self.per_image()):
            return None
        (places, outcome), here = whole, self.here()
        total = outcome.per_image.sum(axis=0)
        if here and (place := places.get(self.session.image)) is not None:
            total += here.outcome.per_image[0] - outcome.per_image[place]
        return Counts(*total.tolist())

    @property
    def _truth_score(self) -> float:
        """A run that serves as truth is cut by the score slider too, as it is on the canvas."""
        layer = self.session.project.layers.get(self.choice.truth)
        return self.session.min_score if layer and layer.role == "predictions" else -np.inf

    def _is_current(self, outcome: Outcome) -> bool:
        return (outcome.iou, outcome.min_score) == (self.iou, self.session.min_score)

    def _measure(self, tables: tuple[Shapes, Shapes], rules: Protocol | None, areas: tuple[Area, ...]) -> None:
        project = self.session.project
        image = replace(project.record(self.session.image), done_areas=areas)
        truth, run = (Dataset((image,), project.classes, table, np.zeros(len(table), np.intp)) for table in tables)
        truth = _from_score(truth, self._truth_score)
        protocol = rules or choose_protocol(truth, run, self.choice.protocol, self.choice.shape)
        old = self._here.comparison if self._here else None
        if old and (old.truth.images[0].name, old.protocol) != (image.name, protocol):
            old = None
        self._here = None
        self._cancel("image")
        polygons = sum(int((table.kind == Kind.POLYGON).sum()) for table in tables) * (protocol.shape != "box")
        if old or sum(map(len, tables)) + POLYGON_COST * polygons <= MOST_AT_ONCE:
            self._match(Comparison(truth, run, protocol, previous=old))
            return

        def done(comparison: Comparison) -> None:
            self._match(comparison)
            self._restyle()

        self._jobs["image"] = self.session.jobs.start(
            "Comparing this image", lambda progress: Comparison(truth, run, protocol, progress=progress), done
        )

    def _match(self, comparison: Comparison) -> None:
        self._here = Matched(comparison, comparison.outcome(self.iou, self.session.min_score))

    def _rescore(self) -> None:
        project, choice, datasets, cut = self.session.project, self.choice, dict(self._datasets), self._truth_score
        runs = [layer for layer in (choice.run, choice.rival) if layer]
        if not (self.active and {choice.truth, *runs} <= project.layers.keys()):
            return

        def work(progress: Progress) -> list[Evaluation]:
            for layer in {choice.truth, *runs} - datasets.keys():
                progress(0, 0, "Reading layers")
                datasets[layer] = project.dataset(layer).as_imported()
            truth = _from_score(datasets[choice.truth], cut)
            score = partial(
                compare, protocol=choice.protocol, shape=choice.shape, any_threshold=True, progress=progress
            )
            return on_equal_terms([partial(score, truth, datasets[layer]) for layer in runs])

        def done(results: list[Evaluation]) -> None:
            self._runs, self._datasets = results, datasets
            self._places = {image.name: place for place, image in enumerate(results[0].comparison.truth.images)}
            self._restyle()
            self._analyse()

        def failed(error: Exception) -> None:
            self._cancel("analysis")
            self._runs, self.result, self.rival, self.problem = [], None, None, str(error)
            self._restyle()
            self.analysed.emit()

        self._cancel("dataset")
        self._jobs["dataset"] = self.session.jobs.start("" if self._runs else "Comparing", work, done, failed)

    def _analyse(self) -> None:
        runs = [run.at(self.iou, self.session.min_score) for run in self._runs]

        def work(progress: Progress) -> None:
            for run in runs:
                for part in ("findings", "overall", "per_class", "per_size", "f1_curve", "worst_images", "confusions"):
                    progress(0, 0, "")
                    getattr(run, part)

        def done(_: None) -> None:
            self.result, self.rival, self.problem = runs[0], runs[1] if len(runs) > 1 else None, ""
            self.outdated = self._rescore_timer.isActive() or (
                "dataset" in self._jobs and self._jobs["dataset"].running
            )
            self.analysed.emit()

        self._cancel("analysis")
        if runs:
            self._jobs["analysis"] = self.session.jobs.start("", work, done)

    def _follow_edit(self, edit: Edit | None) -> None:
        if not self.active:
            return
        layers = {self.choice.truth, self.choice.run, self.choice.rival}
        if edit and not edit.touches(ClassChange, ClassOrderChange):
            layers &= {change.layer for change in edit.changes if isinstance(change, ShapeChange | StatusChange)}
        if layers:
            self._cancel("dataset")
            self._datasets = {layer: dataset for layer, dataset in self._datasets.items() if layer not in layers}
            self._rescore_timer.start()
            self.outdated = True
            self.changed.emit()

    def _follow_canvas(self) -> None:
        if self.active and self._score != self.session.min_score:
            (self._analyse_timer if np.isinf(self._truth_score) else self._rescore_timer).start()
        self._score = self.session.min_score
        self.changed.emit()

    def _follow_jobs(self) -> None:
        # Our own cancelling takes a job off the list first, so this was the status bar's button.
        if "dataset" in self._jobs and self._jobs["dataset"].cancelled and not self._runs:
            del self._jobs["dataset"]
            self.problem = "Scoring the dataset was cancelled."
            self.analysed.emit()

    def _restyle(self) -> None:
        self.session.canvas.restyle()
        self.changed.emit()

    def _cancel(self, name: str) -> None:
        if name in self._jobs:
            self._jobs.pop(name).cancel()

    def _forget(self) -> None:
        for name in list(self._jobs):
            self._cancel(name)
        self._rescore_timer.stop()
        self._analyse_timer.stop()
        self._runs, self._datasets, self._whole, self._here, self._here_key = [], {}, None, None, ()
        self.result = self.rival = None


@dataclass(frozen=True, eq=False)
class _Same:
    """Equal only for the very same table, which is quick to tell."""

    table: Shapes

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Same) and other.table is self.table


def _from_score(dataset: Dataset, score: float) -> Dataset:
    return dataset if np.isinf(score) else dataset.keep_shapes(review.above(dataset.shapes, score))
