"""A Hugging Face object-detection model, by name or folder."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import transformers

from labelstudio_lite.errors import InputError
from labelstudio_lite.geometry.arrays import Pixels
from labelstudio_lite.labels import LabelClass, Shapes
from labelstudio_lite.models import downloads, hardware
from labelstudio_lite.models.detector import ModelChoice, ModelInfo, Request
from labelstudio_lite.progress import Progress


def pretrained(kind: Any, name: Path, folder: Path, **options: Any) -> Any:
    """Code that comes with a model is never run."""
    try:
        return kind.from_pretrained(folder, local_files_only=True, trust_remote_code=False, **options)
    except Exception as error:  # each of the readers behind it has errors of its own
        cause = str(error).strip().partition("\n")[0][:200]
        raise InputError(name, f"transformers cannot load this model ({cause})") from error


class HubDetector:
    def __init__(self, name: Path, choice: ModelChoice, progress: Progress) -> None:
        folder = downloads.model_folder(name, progress)
        model, report = pretrained(transformers.AutoModelForObjectDetection, name, folder, output_loading_info=True)
        if missing := sorted(key for key in report["missing_keys"] if "num_batches_tracked" not in key):
            raise InputError(name, f"its weights are incomplete for detection ({missing[0]} is missing)")
        self.processor = pretrained(transformers.AutoImageProcessor, name, folder)
        # These models give boxes as fractions of the picture, for which narrow floats are too coarse.
        self.runner = hardware.Runner(model, choice, heavy=(), fold=False)
        self.batch, size = self.runner.batch, dict(self.processor.size)
        self.names = {int(number): text for number, text in model.config.id2label.items() if text != "N/A"}
        tile = size.get("shortest_edge") or size.get("height") or size.get("max_height") or 800
        self.own_size = "shortest_edge" in size and size["shortest_edge"] is not None
        self.info = ModelInfo(
            architecture=model.config.model_type,
            classes=tuple(LabelClass(text, source_id=number) for number, text in sorted(self.names.items())),
            shape="box",
            device=self.runner.device_name,
            tile=tile,
            fixed_tile=True,
            longest_side=size.get("longest_edge") or tile,
            threshold=0.7 if model.config.model_type == "detr" else 0.5,
        )

    def detect(self, tiles: Sequence[Pixels], request: Request) -> list[Shapes]:
        height, width = tiles[0].shape[:2]
        resize = {"do_resize": False} if self.own_size and not request.own_resize else {}
        given = self.processor(
            [tile.copy() for tile in tiles], input_data_format="channels_last", return_tensors="pt", **resize
        )
        with self.runner.running() as model:
            outputs = model(**given.to(self.runner.device))
            found = self.processor.post_process_object_detection(
                outputs, threshold=request.min_score, target_sizes=[(height, width)] * len(tiles)
            )
        results = []
        for each in found:
            labels = np.array([self.names.get(number, "") for number in each["labels"].tolist()], dtype=object)
            bounds = each["boxes"].cpu().numpy().clip(0, (width, height) * 2)
            shapes = Shapes.boxes(bounds, labels, score=each["scores"].cpu().numpy())
            results.append(shapes[(labels != "") & (shapes.area > 0)])
        return results
