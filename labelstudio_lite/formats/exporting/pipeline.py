"""The steps of every export, in order."""

import dataclasses
import os
from collections import Counter
from pathlib import Path

import numpy as np
import shapely

from labelstudio_lite.errors import Error, InputError
from labelstudio_lite.formats.exporting import naming
from labelstudio_lite.formats.exporting.job import Writing
from labelstudio_lite.formats.exporting.options import Account, Options
from labelstudio_lite.formats.exporting.output import Output
from labelstudio_lite.formats.exporting.pictures import TRAINABLE_SIDE, make_plain, write_pictures
from labelstudio_lite.formats.exporting.splits import noting_shared_videos, with_split
from labelstudio_lite.formats.exporting.tiles import tiled
from labelstudio_lite.formats.reading import JOINED, unheld_of
from labelstudio_lite.formats.registry import WRITERS, Writer, known_name
from labelstudio_lite.labels import Dataset, Flag, Kind, Shapes
from labelstudio_lite.labels.dataset import without_suffix
from labelstudio_lite.labels.shapes import KIND_NAMES
from labelstudio_lite.progress import Progress
from labelstudio_lite.wording import counted, examples

DEFAULT_SPLIT = (80, 20)
_DRAWN = ("masks", "masks-instance", "coco-panoptic", "crops")
"""Formats whose labels are pictures."""


def write(
    dataset: Dataset, dest: Path, format: str, options: Options, progress: Progress, source: Path | None = None
) -> Account:
    """`source` is where the dataset was read, so that the export cannot replace it."""
    format = known_name(format, WRITERS)
    writer = WRITERS[format]
    if not dataset.images:
        raise Error("There is nothing to export: no image has labels.")
    single = writer.is_one_file(dest)
    if single or writer.pictures is None:
        options = dataclasses.replace(options, pictures="none")
    account = Account(dest, format)
    for kind, _ in unheld_of(dataset):
        if kind == JOINED:
            account.converted[f"{kind}, joined to the first"] += 1
        else:
            account.skipped[f"{kind}, which cannot be held yet"] += 1
    output = Output(dest, single=single, overwrite=options.overwrite)
    _protect_source(dataset, output, source, adds_pictures=options.pictures != "none" or format in _DRAWN)
    with output:
        job = Writing(dataset, format, output, options, account, progress)
        _require_sizes(job, writer)
        _cut(job, writer, _split(job, writer))
        if options.pictures != "none":
            make_plain(job, always=writer.plain_pictures)
        _name_images(job, writer)
        if options.pictures != "none":
            write_pictures(job)
        _convert(job, writer)
        writer.load().write(job)
        if not job.dataset.images:
            raise Error(" ".join(["There is nothing to export.", *account.notes]))
    account.images, account.written = len(job.dataset.images), len(job.dataset.shapes)
    splits = Counter(image.split for image in job.dataset.images)
    account.splits = {split: splits[split] for split in job.splits if split}
    account.converted, account.clipped, account.skipped = +account.converted, +account.clipped, +account.skipped
    account.notes[:0] = job.dataset.notes
    if output.replaced:
        account.notes.append(f"The earlier export here was replaced ({counted(output.replaced, 'file')}).")
    return account


def _protect_source(dataset: Dataset, output: Output, source: Path | None, *, adds_pictures: bool) -> None:
    dest = output.dest
    pictures = list({os.path.dirname(image.file): image.file for image in dataset.images if image.file}.values())  # noqa: PTH120
    if output.holds_any([*pictures, *([source] if source and dataset.format != "project" else [])]):
        raise InputError(dest, "the export here is this one's source, and would be replaced; choose another folder")
    home = source and (source if source.is_dir() else source.parent).resolve()
    if adds_pictures and home == dest.resolve() and any(file.resolve().is_relative_to(home) for file in pictures):
        advice = f"choose a folder for the export alone, such as {dest / 'export'}"
        raise InputError(dest, f"exported pictures would pass for new ones among the source's own; {advice}")


def _require_sizes(job: Writing, writer: Writer) -> None:
    """Pixels and fractions can be turned into each other only where the picture's size is known."""
    dataset = job.dataset
    needed = writer.needs_size or job.options.tile or dataset.normalised != writer.fractions
    unsized = [image.size is None for image in dataset.images]
    if needed and all(unsized):
        raise Error(
            f"Writing {job.format} needs the size of each picture, and none was found for {dataset.images[0].name}. "
            "Name their folder with --images, or their size with --image-size WIDTHxHEIGHT."
        )
    if needed:
        job.skip_images(unsized, "the picture's size is unknown")


def _split(job: Writing, writer: Writer) -> tuple[float, ...]:
    """Returns the shares if they are left to the tiling, as those of a single orthomosaic are."""
    images, shares = job.dataset.images, job.options.split
    given = {image.split for image in images}
    if shares is None and given == {""}:
        # A trainer that must have a val set would otherwise measure itself on what it learnt from.
        ready = job.options.pictures != "none" and any(image.file for image in images) and not job.scored
        shares = DEFAULT_SPLIT if writer.needs_val and ready else None
    elif shares is None and job.options.resplit:
        shares = DEFAULT_SPLIT
    alone = len(images) == 1 and max(images[0].size or (0,)) > TRAINABLE_SIDE and len(job.dataset.shapes) > 1
    if shares and sum(map(bool, shares)) > 1 and alone and job.options.tile:
        job.account.notes.append("The one picture was split by ground, so that no two splits share a pixel.")
        return shares
    if shares is not None:
        job.dataset = with_split(job.dataset, shares, job.options)
    elif "" in given and len(given) > 1:
        job.dataset = job.dataset.replace(
            images=tuple(dataclasses.replace(i, split=i.split or "train") for i in images)
        )
        job.account.notes.append("Images that the source's split leaves out went to train.")
    if shares is None and len(given) > 1:
        job.dataset = noting_shared_videos(job.dataset)
    return ()


def _cut(job: Writing, writer: Writer, shares: tuple[float, ...]) -> None:
    if writer.pictures is None:  # lists of objects claim nothing about the rest of an image
        if job.options.tile:
            raise Error(f"{job.format} has no pictures, so it cannot be tiled.")
        return
    if job.options.pictures == "none" and not job.options.tile:
        partial = [bool(image.done_areas) for image in job.dataset.images]
        job.skip_images(partial, "only part of the image is finished, and without pictures it cannot be cut out")
    elif job.options.tile or any(image.done_areas for image in job.dataset.images):
        job.dataset = tiled(job.dataset, job.options, job.account, job.progress, shares)


def _name_images(job: Writing, writer: Writer) -> None:
    if not writer.by_stem and job.options.pictures == "none":
        return  # no file takes its name from an image, so the names go on pointing at the originals
    images = job.dataset.images
    given = [image.name for image in images]
    # A picture's extension is kept even where the labels left it out.
    given = [
        name + image.file.suffix if image.file and without_suffix(name) == name else name
        for name, image in zip(given, images, strict=True)
    ]
    scopes = [image.split if "{split}" in (writer.pictures or "") else "" for image in images]
    names = naming.file_names(given, scopes, by_stem=writer.by_stem)
    if changed := [f"{old} → {new}" for old, new in zip(given, names, strict=True) if naming.plain_name(old) != new]:
        job.account.notes.append(f"Images were renamed to keep their files apart: {examples(changed)}.")
    renamed = (
        i if i.name == name else dataclasses.replace(i, name=name) for i, name in zip(images, names, strict=True)
    )
    job.dataset = job.dataset.replace(images=tuple(renamed))


def _convert(job: Writing, writer: Writer) -> None:
    if not writer.regions:
        job.skip(job.dataset.shapes.has(Flag.IGNORE), "ignored region, which the format cannot mark")
        job.skip(job.dataset.shapes.has(Flag.CROWD), "crowd, which the format cannot mark")
    if job.format not in ("coco", "coco-results"):  # an empty mask is a result that counts there
        job.skip(shapely.is_empty(job.dataset.shapes.outline), "empty mask")
    shapes, target = job.dataset.shapes, writer.kinds[-1]
    other = ~np.isin(shapes.kind, writer.kinds)
    if other.any():
        for kind, count in Counter(shapes.kind[other].tolist()).items():
            job.account.converted[f"{KIND_NAMES[Kind(kind)]} to {KIND_NAMES[target]}"] += count
        order = np.argsort(np.concatenate([np.flatnonzero(~other), np.flatnonzero(other)]))
        job.dataset = job.dataset.replace(shapes=Shapes.concat([shapes[~other], shapes[other].as_kind(target)])[order])
