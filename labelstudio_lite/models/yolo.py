"""YOLO exported to ONNX (detect, OBB or segment), on onnxruntime."""

import ast
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import onnxruntime
from numpy.typing import NDArray

from labelstudio_lite.errors import Error, InputError
from labelstudio_lite.geometry import boxes, overlap
from labelstudio_lite.geometry.arrays import Geometry, Pixels
from labelstudio_lite.labels import LabelClass, ShapeName, Shapes
from labelstudio_lite.models import merging, outlines
from labelstudio_lite.models.detector import ModelChoice, ModelInfo, Request
from labelstudio_lite.progress import Progress

SHAPES: dict[str, ShapeName] = {"detect": "box", "obb": "rotated", "segment": "polygon"}
MAX_IOU, PADDING = 0.7, 114
"""Ultralytics' defaults."""
MAX_CANDIDATES = 3000
Array = NDArray[Any]


class YoloDetector:
    batch = 1

    def __init__(self, path: Path, choice: ModelChoice, progress: Progress) -> None:
        self.path, self.session = path, _session(path, choice.device)
        facts, given = self.session.get_modelmeta().custom_metadata_map, self.session.get_inputs()[0]
        try:
            self.task, stated = facts.get("task", "detect"), ast.literal_eval(facts.get("names", "{}"))
            names = choice.class_names or list(stated.values() if isinstance(stated, dict) else stated)
            options, usual = (
                ast.literal_eval(facts.get("args", "{}")),
                ast.literal_eval(facts.get("imgsz", "[640, 640]")),
            )
            self.suppressed = facts.get("end2end") == "True" or bool(options.get("nms"))
            self.fixed = all(isinstance(side, int) for side in given.shape[2:])
            self.height, self.width = map(
                int, given.shape[2:] if self.fixed else [choice.input_size] * 2 if choice.input_size else usual
            )
            self.names = np.array([str(name) for name in names], dtype=object)
        except (ValueError, SyntaxError, TypeError, AttributeError) as error:
            raise InputError(path, "this is not a YOLO detector as Ultralytics exports it") from error
        if self.task not in SHAPES:
            raise InputError(path, f"its task is {self.task}; only {', '.join(SHAPES)} can be run")
        if not len(names):
            raise InputError(path, "it holds no class names; give them with --class-names")
        self.input, self.dtype = given.name, np.float16 if "float16" in given.type else np.float32
        self.copies = given.shape[0] if isinstance(given.shape[0], int) else 1
        self.info = ModelInfo(
            architecture=f"YOLO {self.task}",
            classes=tuple(map(LabelClass, dict.fromkeys(self.names))),
            shape=SHAPES[self.task],
            device="CUDA" if "CUDAExecutionProvider" in self.session.get_providers() else "CPU",
            tile=min(self.height, self.width),
            longest_side=max(self.height, self.width),
            fixed_tile=True,
            threshold=0.25,
        )

    def detect(self, tiles: Sequence[Pixels], request: Request) -> list[Shapes]:
        return [self._detect(tile, request) for tile in tiles]

    def _detect(self, tile: Pixels, request: Request) -> Shapes:
        size = tile.shape[1::-1]
        padded, gain, margin = self._letterboxed(tile, request.own_resize)
        given = (padded.transpose(2, 0, 1)[None] / np.float32(255)).astype(self.dtype).repeat(self.copies, axis=0)
        output, *prototypes = (part[0].astype(np.float32) for part in self.session.run(None, {self.input: given}))
        xywh, scores, labels, extra = self._rows(output, len(prototypes[0]) if prototypes else 0, request.min_score)
        angle = np.degrees(extra[:, 0]) if self.task == "obb" else np.zeros(len(xywh))
        seen = Shapes.rotated(
            boxes.corners_from_xywha(np.column_stack([xywh, angle])), self.names[labels], score=scores
        )
        if not self.suppressed:
            keep = _unrivalled(seen, labels) if self.task == "obb" else merging.suppress(seen, MAX_IOU, labels)
            seen, extra = seen[keep], extra[keep]
        shapes = seen.transformed(np.eye(2) / gain, -margin / gain)
        if self.task == "obb":
            return shapes
        shapes = Shapes.boxes(shapes.bounds.clip(0, size * 2), shapes.label, score=shapes.score)
        solid = shapes.area > 0
        if self.task == "segment" and request.masks:
            weights = zip(extra[solid], shapes.bounds[solid], strict=True)
            shrink = prototypes[0].shape[2] / padded.shape[1]
            traced = [_outline(prototypes[0], *pair, gain * shrink, margin * shrink) for pair in weights]
            return outlines.in_place_of(shapes[solid], traced)[[not outline.is_empty for outline in traced]]
        return shapes[solid]

    def _letterboxed(self, tile: Pixels, enlarge: bool) -> tuple[Pixels, float, Array]:
        """The tile in the middle of the network's input, by what it was resized, and its offset."""
        height, width = tile.shape[:2]
        gain = min(self.height / height, self.width / width, np.inf if enlarge else 1)
        inner = max(1, round(width * gain)), max(1, round(height * gain))
        spare = np.subtract((self.width, self.height), inner) % (2**30 if self.fixed else 32)
        (left, top), (right, bottom) = spare // 2, spare - spare // 2
        padded = np.pad(cv2.resize(tile, inner), ((top, bottom), (left, right), (0, 0)), constant_values=PADDING)
        return padded, gain, spare // 2

    def _rows(self, output: Array, mask_weights: int, min_score: float) -> tuple[Array, Array, Array, Array]:
        """The likely candidates' centres and sizes, scores, classes, and angles or mask weights."""
        count, extras = len(self.names), mask_weights + (self.task == "obb")
        if self.suppressed and output.shape[1:] == (6 + extras,):
            rows, scores, labels = output, output[:, 4], output[:, 5].astype(np.intp).clip(0, count - 1)
            if self.task != "obb":
                rows[:, :4] = np.hstack([(rows[:, :2] + rows[:, 2:4]) / 2, rows[:, 2:4] - rows[:, :2]])
        elif output.ndim == 2 and len(output) == 4 + count + extras:
            rows, chances = output.T, output[4 : 4 + count]
            scores, labels = chances.max(axis=0), chances.argmax(axis=0)
        elif output.shape[1:] == (5 + count + extras,):  # YOLOv5 has an objectness as well
            rows, chances = output, output[:, 4:5] * output[:, 5 : 5 + count]
            scores, labels = chances.max(axis=1), chances.argmax(axis=1)
        else:
            raise InputError(self.path, f"its output, {output.shape}, is not that of a YOLO with {count} classes")
        best = np.argsort(-scores, kind="stable")[: min(MAX_CANDIDATES, (scores > min_score).sum())]
        return rows[best, :4], scores[best], labels[best], rows[best, rows.shape[1] - extras :]


def _unrivalled(ranked: Shapes, labels: Array) -> Array:
    """The rotated boxes that no better one of their class resembles, even a better one that is itself dropped.

    That is Ultralytics' rule. Likeness is ProbIoU: one less the Hellinger distance of the boxes seen as Gaussians.
    """
    better, worse = overlap.candidate_pairs(ranked.bounds, ranked.bounds, labels, labels)
    better, worse = better[better < worse], worse[better < worse]
    centres, sides = ranked.corners.mean(axis=1), ranked.corners[:, [1, 3]] - ranked.corners[:, :1]
    spread = sides.transpose(0, 2, 1) @ sides / 12 + 1e-9 * np.eye(2)
    volume, mean, apart = np.linalg.det(spread), (spread[better] + spread[worse]) / 2, centres[better] - centres[worse]
    distance = np.einsum("ni,nij,nj->n", apart, np.linalg.inv(mean), apart)
    alike = np.exp(-distance / 8) * ((volume[better] * volume[worse]) ** 0.5 / np.linalg.det(mean)) ** 0.5
    return np.setdiff1d(np.arange(len(ranked)), worse[1 - np.sqrt(1 - alike.clip(0, 1)) >= MAX_IOU])


def _session(path: Path, device: str) -> Any:
    onnxruntime.disable_telemetry_events()  # for Windows' own tracing; the worker's environment stops the uploader
    cuda = device != "cpu" and "CUDAExecutionProvider" in onnxruntime.get_available_providers()
    if device not in ("auto", "cpu") and not cuda:
        raise Error(
            f"onnxruntime has no {device} device here. Install onnxruntime-gpu in its place, or choose the CPU."
        )
    providers = [("CUDAExecutionProvider", {"device_id": device.partition(":")[2] or "0"})] * cuda
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = cv2.getNumThreads()  # its own default ignores a limit on the process's cores
    try:
        return onnxruntime.InferenceSession(os.fspath(path), options, providers=[*providers, "CPUExecutionProvider"])
    except Exception as error:  # onnxruntime's errors share no other base
        raise InputError(path, f"the file is damaged, or is not an ONNX model ({str(error).strip()[-120:]})") from error


def _outline(prototypes: Array, weights: Array, bounds: Array, gain: float, margin: Array) -> Geometry:
    """A mask within its box, at the tile's own resolution. `gain` and `margin` lead from the tile to the prototypes."""
    low, high = np.ceil(bounds[:2]).astype(int), np.ceil(bounds[2:]).astype(int)
    logits = np.tensordot(weights, prototypes, 1)
    matrix = np.c_[np.eye(2) * gain, (low + 0.5) * gain + margin - 0.5]
    flags, size = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP, np.maximum(high - low, 1).tolist()
    return outlines.outline(
        cv2.warpAffine(logits, matrix, size, flags=flags, borderMode=cv2.BORDER_REPLICATE) > 0, tuple(low)
    )
