"""The plots of an evaluation, as SVG for the report and the window alike."""

import io
import warnings
from collections.abc import Callable
from threading import Lock
from typing import Any

import numpy as np

from labelstudio_lite.compare.evaluation import Evaluation
from labelstudio_lite.compare.findings import Verdict
from labelstudio_lite.compare.precision import RECALLS
from labelstudio_lite.geometry.arrays import Floats

Axes = Any

_COLORS = ("#2b8fd6", "#e69f00", "#009e73", "#cc79a7", "#d55e00", "#56b4e9")
_LINES = ("-", "--", "-.", ":", "--", "-.")
_CURVE_POINTS = 400
_settings_lock = Lock()  # matplotlib's settings are global


def _precision_recall(axes: Axes, result: Evaluation) -> None:
    curves, classes = result.curves, result.comparison.classes
    present = np.flatnonzero(curves.objects)
    largest = present[np.argsort(-curves.objects[present], kind="stable")[: len(_COLORS)]]
    lines = [
        axes.plot(RECALLS, curves.curve[index], color=color, linestyle=line)[0]
        for index, color, line in zip(largest, _COLORS, _LINES, strict=False)
    ]
    labels = [f"{classes[index][:24]}  {curves.ap[index]:.3f}" for index in largest]
    if len(present) > 1:
        lines += axes.plot(RECALLS, curves.curve[present].mean(axis=0), color=axes.xaxis.label.get_color(), linewidth=2)
        labels.append(f"mean of {len(present)} classes")
    axes.legend(lines, labels, loc="lower left")
    axes.set(xlabel="Recall", ylabel=f"Precision at IoU {result.iou:g}", xlim=(0, 1), ylim=(0, 1.02))


def _f1_by_score(axes: Axes, result: Evaluation) -> None:
    curve = result.f1_curve
    best = curve.f1.argmax()
    rows = np.union1d(np.linspace(0, len(curve.score) - 1, _CURVE_POINTS).astype(int), best)
    series = {"F1": curve.f1, "Precision": curve.precision, "Recall": curve.recall}
    for (name, values), color, line in zip(series.items(), _COLORS, _LINES, strict=False):
        axes.plot(curve.score[rows], values[rows], color=color, linestyle=line, label=name)
    label = f"Best F1 {curve.f1[best]:.3f} at {curve.score[best]:.3g}"
    axes.plot(curve.score[best], curve.f1[best], "o", color=_COLORS[0], label=label)
    axes.legend(loc="lower left")
    limits = min(0, curve.score[-1]), max(1, curve.score[0])
    axes.set(xlabel="Least score", ylabel=f"All classes at IoU {result.iou:g}", xlim=limits, ylim=(0, 1.02))


def _histogram(axes: Axes, result: Evaluation, values: Floats, edges: Floats, title: str) -> None:
    verdict = result.findings.verdict
    groups = verdict == Verdict.MATCH, np.isin(verdict, [Verdict.BADLY_PLACED, Verdict.WRONG_ANGLE])
    labels = ["Matches", "Badly placed or turned"]
    axes.hist([values[rows] for rows in groups], edges, stacked=True, color=_COLORS[:2], label=labels, rwidth=0.9)
    axes.legend()
    axes.yaxis.get_major_locator().set_params(integer=True)
    axes.set(xlabel=title, ylabel="Predictions", xlim=edges[[0, -1]])


def _iou(axes: Axes, result: Evaluation) -> None:
    _histogram(axes, result, result.findings.iou, np.linspace(0, 1, 41), "IoU with the object")


def _angle(axes: Axes, result: Evaluation) -> None:
    _histogram(axes, result, result.findings.angle, np.linspace(0, 90, 46), "Angle error, degrees")


_PLOTS: dict[str, tuple[Callable[[Axes, Evaluation], None], Callable[[Evaluation], object]]] = {
    "Precision against recall": (_precision_recall, lambda result: result.curves.objects.any()),
    "F1 against score": (_f1_by_score, lambda result: len(result.f1_curve.score) > 1),
    "IoU": (_iou, lambda result: result.findings.iou.any()),
    "Angle error": (_angle, lambda result: np.isfinite(result.findings.angle).any()),
}


def plots(result: Evaluation, ink: str, size: tuple[float, float] = (4.6, 3.2)) -> dict[str, bytes]:
    """By title, each plot that has something to show, with its text in the colour `ink` and no background."""
    import matplotlib
    from matplotlib.figure import Figure

    settings: Any = {
        **dict.fromkeys(("text.color", "axes.labelcolor", "axes.edgecolor", "xtick.color", "ytick.color"), ink),
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.linewidth": 0.6,
        "axes.axisbelow": True,
        "axes.grid": True,
        "grid.color": ink,
        "grid.alpha": 0.15,
        "lines.linewidth": 1.4,
        "font.size": 9,
        "legend.frameon": False,
        "legend.fontsize": 8.5,
        # Class names are shown as typed, in the viewer's fonts, which cover more scripts than matplotlib's.
        "text.parse_math": False,
        "text.usetex": False,
        "svg.fonttype": "none",
    }
    drawn = {}
    warnings.filterwarnings("ignore", "Glyph .* missing from")
    with _settings_lock, matplotlib.rc_context(settings):
        for title, (draw, applies) in _PLOTS.items():
            if applies(result):
                figure, file = Figure(size), io.BytesIO()
                left, bottom = 0.6 / size[0], 0.45 / size[1]
                draw(figure.add_axes((left, bottom, 0.97 - left, 0.97 - bottom)), result)
                figure.savefig(file, format="svg", transparent=True, metadata={"Date": None})
                drawn[title] = file.getvalue()
    return drawn
