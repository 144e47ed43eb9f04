"""Scoring predictions against ground truth."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from labelstudio_lite.compare.alignment import align
from labelstudio_lite.compare.comparison import LOWEST_IOU, Comparison
from labelstudio_lite.compare.evaluation import Evaluation
from labelstudio_lite.compare.protocols import Interpolation, ProtocolName, choose_protocol, kinds_in
from labelstudio_lite.errors import Error, InputError
from labelstudio_lite.formats.label_set import split_of
from labelstudio_lite.formats.manifests import read_manifest
from labelstudio_lite.formats.reading import Unplaced
from labelstudio_lite.labels import Dataset, Flag, Kind, LabelClass, ShapeName, with_class_names
from labelstudio_lite.labels.pairing import class_numbers
from labelstudio_lite.progress import Progress, silent
from labelstudio_lite.wording import counted, examples
from labelstudio_lite.workflows import sources
from labelstudio_lite.workflows.sources import PathArg, Source


def evaluate(
    truth: Source,
    predictions: Source,
    *,
    protocol: ProtocolName | None = None,
    shape: ShapeName | None = None,
    iou: float | None = None,
    max_dets: int | None = None,
    interpolation: Interpolation | None = None,
    min_score: float | None = None,
    classes: Mapping[str, str] | None = None,
    pred_names: PathArg | None = None,
    split: str | None = None,
    format: str | None = None,
    pred_format: str | None = None,
    images: PathArg | None = None,
    truth_layer: str | None = None,
    pred_layer: str | None = None,
    unfinished: bool = False,
    skip_bad: bool = False,
    progress: Progress = silent,
) -> Evaluation:
    """Score `predictions` on every image and class of `truth`. Each is a project, a label set or a `Dataset`.

    `protocol` and `shape` default to what suits the data, and `iou` to the protocol's thresholds. `min_score` moves
    the counts and the errors, never AP. `classes` maps predicted class names to true ones. `pred_names` is a
    `data.yaml` or `classes.txt` for predictions that have only class numbers. `split` keeps one split of the truth.
    `format` serves each side that can be read in it, and `pred_format` the predictions alone. Nothing is written.
    """
    load = partial(_load, images=images, unfinished=unfinished, skip_bad=skip_bad, progress=progress)
    loaders = partial(load, truth, layer=truth_layer), partial(load, predictions, layer=pred_layer, role="predictions")
    if format and not pred_format:
        true, predicted = _in_format_where_it_fits(loaders, format)
    else:
        true, predicted = _on_shared_pictures(
            partial(loaders[0], format=format), partial(loaders[1], format=pred_format)
        )
    result = compare(
        _split_of(true, split) if split else true,
        _named(predicted, Path(pred_names)) if pred_names else predicted,
        protocol=protocol,
        shape=shape,
        iou=iou,
        max_dets=max_dets,
        interpolation=interpolation,
        min_score=min_score,
        classes=classes,
        progress=progress,
    )
    if not result.comparison.counted.any():
        raise Error("The ground truth has no objects that count, so AP is undefined.")
    return result


def compare(
    truth: Dataset,
    predictions: Dataset,
    *,
    protocol: str | None = None,
    shape: ShapeName | None = None,
    iou: float | None = None,
    max_dets: int | None = None,
    interpolation: Interpolation | None = None,
    min_score: float | None = None,
    classes: Mapping[str, str] | None = None,
    any_threshold: bool = False,
    progress: Progress = silent,
) -> Evaluation:
    """`evaluate` on loaded datasets. With `any_threshold`, the result's `at` can follow a slider down to 0.05."""
    if min_score is not None and np.isnan(min_score):
        raise Error("The least score must be a number.")
    notes = [f"Ground truth: {note}" for note in truth.notes] + [f"Predictions: {note}" for note in predictions.notes]
    truth, predictions, paired = align(truth, predictions, classes)
    rules = choose_protocol(truth, predictions, protocol, shape, iou, max_dets, interpolation)
    if truth.normalised and (rules.inclusive_pixels if rules.shape == "box" else _needs_fitting(truth, predictions)):
        raise Error("These labels are fractions of pictures whose size is unknown. Say where they are with --images.")
    floor = min(LOWEST_IOU if any_threshold else 0.5, *rules.thresholds)
    comparison = Comparison(truth, predictions, rules, floor, progress=progress)
    notes += [*paired, *([] if shape else _shape_notes(comparison)), *_caveats(comparison)]
    return Evaluation(comparison, iou or 0.5, min_score, notes)


def on_equal_terms(runs: Sequence[Callable[..., Evaluation]]) -> list[Evaluation]:
    """Several runs under the first one's protocol, compared as the finest shape that suits them all.

    Each is `evaluate` or `compare` with its arguments filled in.
    """
    results = [runs[0]()]
    results += [run(protocol=results[0].protocol) for run in runs[1:]]
    shape = min((result.comparison.protocol.shape for result in results), key=Kind.named)
    return [
        result if result.comparison.protocol.shape == shape else run(protocol=result.protocol, shape=shape)
        for run, result in zip(runs, results, strict=True)
    ]


def _load(source: Source, **options: Any) -> Dataset:
    return sources.load(source, **options).as_imported()


def _on_shared_pictures(truth: partial[Dataset], predictions: partial[Dataset]) -> tuple[Dataset, Dataset]:
    """A side in ground coordinates is laid on the other's pictures."""
    try:
        true = truth()
    except Unplaced:
        predicted = predictions()
        return truth(meant=predicted), predicted
    return true, predictions(meant=true)


def _split_of(truth: Dataset, split: str) -> Dataset:
    keep = [image.split == (split_of(split) or split) for image in truth.images]
    if not any(keep):
        splits = ", ".join(sorted({image.split for image in truth.images} - {""})) or "none"
        raise Error(f"The ground truth has no {split} split. It has {splits}.")
    return truth.keep_images(keep).noting(f"Only its {split} split is scored.")


def _named(predictions: Dataset, file: Path) -> Dataset:
    if not (names := read_manifest(file).names):
        raise InputError(file, "it names no classes")
    if not predictions.unnamed_classes:
        return predictions.noting(f"They name their own classes, so {file.name} was not used.")
    classes = [LabelClass(name) for name in names]
    named = with_class_names(predictions, classes)
    if beyond := sorted(set(named.shapes.label.tolist()) - set(names)):
        raise InputError(file, f"it names {counted(len(names), 'class')}, and the predictions use {examples(beyond)}")
    numbers = [f"{number}={name}" for number, name in class_numbers(predictions, classes).items() if number != name]
    notes = [note for note in named.notes if "named by their numbers" not in note]
    return named.replace(notes=(*notes, f"{file.name} names their classes: {examples(numbers)}."))


def _needs_fitting(truth: Dataset, predictions: Dataset) -> bool:
    """A rectangle fitted to a polygon depends on the picture's proportions. IoU itself does not."""
    return kinds_in(truth) | kinds_in(predictions) >= {Kind.ROTATED, Kind.POLYGON}


def _in_format_where_it_fits(loaders: tuple[partial[Dataset], ...], format: str) -> list[Dataset]:
    """One side may need the format named while the other is in a different one that its content settles."""
    datasets: list[Dataset] = []
    refusals: list[InputError] = []
    for loader in loaders:
        load = partial(loader, meant=datasets[0] if datasets else None)
        try:
            datasets.append(load(format=format))
        except InputError as refusal:
            refusals.append(refusal)
            try:
                datasets.append(load())
            except InputError:
                raise refusal from None
    if len(refusals) == len(loaders):
        raise refusals[0]
    return datasets


def _shape_notes(comparison: Comparison) -> Iterator[str]:
    true, predicted = kinds_in(comparison.truth), kinds_in(comparison.predictions)
    if comparison.protocol.shape == "box" and (true | predicted) - {Kind.BOX}:
        if true == {Kind.BOX}:
            yield "Bounding boxes are compared, because the ground truth has only upright boxes."
        elif predicted == {Kind.BOX}:
            yield "Bounding boxes are compared, because the predictions are only upright boxes."
        else:
            yield "Bounding boxes are compared, as is usual for COCO files. --shape polygon compares the masks."
    elif comparison.protocol.shape == "rotated" and Kind.POLYGON in true | predicted:
        yield "Polygons are compared as their tightest rotated boxes. --shape polygon takes them as drawn."


def _caveats(comparison: Comparison) -> Iterator[str]:
    truth, predictions, rules = comparison.truth, comparison.predictions, comparison.protocol
    if predictions.layer_id and (accepted := int((truth.shapes.run == predictions.layer_id).sum())):
        yield (
            f"{accepted:,} of {counted(len(truth.shapes), 'label')} were accepted from this same run, "
            "which flatters its score."
        )
    if unscored := int(np.isnan(predictions.shapes.score).sum()):
        yield (
            f"{counted(unscored, 'prediction')} without a score: each counts as 1, in file order. "
            "AP depends on that order, so prefer precision, recall and F1."
        )
    if unscored and not comparison.scored and not np.isnan(truth.shapes.score).all():
        yield "Only the ground truth has scores. Are the two sides the wrong way round?"
    if len(comparison.by_score) and not (comparison.links.iou >= min(rules.thresholds)).any():
        yield "No prediction matches. Check that both sides use the same pixels, box convention and class numbers."
    if ignored := int((~comparison.counted & ~truth.shapes.has(Flag.IGNORE)).sum()):
        yield f"Counted neither way under {rules.name}: {counted(ignored, 'crowd, difficult or ignored object')}."
    if not rules.max_dets and rules.official_cap and comparison.rank.max(initial=0) >= rules.official_cap:
        yield (
            f"All detections are scored. The official {rules.name} script stops at {rules.official_cap} an image"
            f"{' and class' * rules.cap_per_class}: --max-dets {rules.official_cap} gives its figure."
        )
    if truth.normalised:
        yield "The pictures' sizes are unknown, so sizes and angles are not reported and polygons are not rasterised."
