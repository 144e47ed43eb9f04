"""`labelstudio-lite evaluate`."""

from functools import partial
from pathlib import Path
from typing import Any

from labelstudio_lite.cli import common
from labelstudio_lite.compare import tables
from labelstudio_lite.compare.evaluation import Evaluation
from labelstudio_lite.compare.protocols import Interpolation, ProtocolName
from labelstudio_lite.labels import ShapeName
from labelstudio_lite.workflows.evaluate import evaluate, on_equal_terms


def run(
    truth: Path,
    predictions: Path,
    /,
    *,
    protocol: ProtocolName | None = None,
    shape: ShapeName | None = None,
    iou: float | None = None,
    max_dets: int | None = None,
    interpolation: Interpolation | None = None,
    min_score: float | None = None,
    mappings: common.MapOption = (),
    pred_names: Path | None = None,
    split: str | None = None,
    against: Path | None = None,
    against_layer: str | None = None,
    report: Path | None = None,
    format: common.FromOption = None,
    pred_from: str | None = None,
    images: common.ImagesOption = None,
    truth_layer: str | None = None,
    pred_layer: str | None = None,
    unfinished: common.UnfinishedOption = False,
    skip_bad: common.SkipBadOption = False,
    json: common.JsonOption = False,
) -> None:
    """Score predictions against ground truth.

    Parameters
    ----------
    truth
        A project, or labels in any format.
    predictions
        A project, or predictions in any format.
    protocol
        The scoring rules. The default suits the ground truth.
    shape
        What is compared. The default is the finest kind that both sides have.
    iou
        One IoU threshold, instead of the protocol's.
    max_dets
        Score only this many detections an image and class. 100 gives COCO's cap; the default is all.
    interpolation
        The recall points of AP, instead of the protocol's.
    min_score
        The least score for precision, recall and errors. The default gives the best F1.
    mappings
        PREDICTED=TRUE pairs two classes with different names. May be repeated.
    pred_names
        The model's data.yaml or classes.txt, for predictions that have only class numbers.
    split
        Score only this split of the ground truth: train, val or test.
    against
        A second run, to see what one finds and the other misses.
    against_layer
        In a project, the layer of that second run.
    report
        Also write one HTML page, with plots and crops of the worst errors.
    pred_from
        The format of the predictions alone.
    truth_layer
        In a project, the layer to take as truth. The default is your labels.
    pred_layer
        In a project, the layer to score. The default is the latest run.
    """
    if report:
        from labelstudio_lite.compare.report import check_report_path, write_report

        check_report_path(report)
    with common.progress_bar() as progress:
        options: dict[str, Any] = {"iou": iou, "max_dets": max_dets, "interpolation": interpolation}
        options |= {
            "min_score": min_score,
            "classes": common.class_map(mappings, "PREDICTED=TRUE"),
            "progress": progress,
        }
        options |= {"format": format, "pred_format": pred_from, "images": images, "truth_layer": truth_layer}
        options |= {"protocol": protocol, "shape": shape, "unfinished": unfinished, "skip_bad": skip_bad}
        options |= {"pred_names": pred_names, "split": split}
        runs = [partial(evaluate, truth, predictions, pred_layer=pred_layer, **options)]
        if against or against_layer:
            runs.append(partial(evaluate, truth, against or predictions, pred_layer=against_layer, **options))
        result, *others = on_equal_terms(runs)
        other = others[0] if others else None
        names = _names(predictions, pred_layer, against or predictions, against_layer)
        if report:
            write_report(result, report, against=other, names=names, progress=progress)
    common.print_notes(result.notes + tables.rival_notes(result, other, names[1]))
    if json:
        second = {"against": other.as_dict(), "found": result.versus(other)} if other else {}
        common.print_json(result.as_dict() | second)
    else:
        _print(result, other, names)
    if report:
        common.print_notes([f"Wrote {report}"])


def _names(first: Path, first_layer: str | None, second: Path, second_layer: str | None) -> tuple[str, str]:
    """Short names for two runs, which are often `a/results.json` and `b/results.json`."""
    first, second = first.resolve(), second.resolve()
    depth = 2 if first != second and first.name == second.name else 1
    return first_layer or "/".join(first.parts[-depth:]), second_layer or "/".join(second.parts[-depth:])


def _print(result: Evaluation, other: Evaluation | None, names: tuple[str, str]) -> None:
    print(f"AP {result.ap:.4f}, AP50 {result.ap50:.4f} ({result.comparison.protocol})")
    print(f"{tables.extent(result)}. Precision, recall, F1 and errors are at {result.operating_point}.")
    shown = [tables.class_table(result), tables.size_table(result), tables.error_table(result)]
    shown += [tables.confusion_table(result, 5), tables.image_table(result, 5)]
    shown += [tables.versus_table(result, other, names)] if other else []
    for table in shown:
        if table.rows:
            print()
            common.print_table(*table)
