"""Exports small random YOLOs, and saves what Ultralytics finds with each file. A script, as it patches Pillow."""

import sys
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from ultralytics import YOLO, settings
from ultralytics.data.augment import LetterBox


def standardise(norm, inputs):
    """With the statistics of a real picture, the outputs differ from place to place, and no scores are equal."""
    norm.running_mean[:], norm.running_var[:] = inputs[0].mean((0, 2, 3)), inputs[0].var()
    norm.bias[:] = 1


picture, size = Path(sys.argv[1]), 128
settings.update(sync=False)
for name in sys.argv[2:]:
    torch.manual_seed(0)
    model, dynamic = YOLO(f"{name}.yaml"), name == "yolov8n"
    model.model.names = {number: f"车 {number}" for number in range(80)}
    seen, hooks = LetterBox(size, auto=dynamic)(image=np.array(Image.open(picture))), []
    with torch.no_grad():
        for key, part in model.model.named_modules():
            if isinstance(part, torch.nn.BatchNorm2d):
                part.eps = 1e-12
                hooks.append(part.register_forward_pre_hook(standardise))
            elif "cv3." in key and type(part) is torch.nn.Conv2d and part.bias is not None:
                part.bias[:2], part.bias[2:] = -1, -20
        model.model.eval()(torch.tensor(seen).permute(2, 0, 1)[None] / 255)
    for hook in hooks:
        hook.remove()
    end_to_end = {"nms": False} if name == "yolo26n" else {}
    file = Path(model.export(format="onnx", imgsz=size, simplify=False, dynamic=dynamic, **end_to_end))
    [found] = YOLO(file, task=model.task)(picture, imgsz=size, conf=0.25, retina_masks=True, max_det=1000)
    boxes = found.obb or found.boxes
    solid = (boxes.xyxy[:, 2:] > boxes.xyxy[:, :2]).all(dim=1)  # it keeps boxes that lie wholly in the padding
    columns = {"scores": boxes.conf, "classes": boxes.cls, "bounds": boxes.xyxy}
    columns |= {"masks": found.masks.data} if found.masks else {}
    np.savez(file.with_suffix(".npz"), **{key: column[solid] for key, column in columns.items()})
