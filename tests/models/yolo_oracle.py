"""Exports small random YOLOs, and saves what Ultralytics finds with each file. A script, as it patches Pillow."""

import sys
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from ultralytics import YOLO, settings

picture, size = Path(sys.argv[1]), 128
settings.update(sync=False)
pixels = torch.tensor(np.array(Image.open(picture).resize((size, size)))).permute(2, 0, 1)[None] / 255
for name in sys.argv[2:]:
    torch.manual_seed(0)
    model = YOLO(f"{name}.yaml")
    model.model.names = {number: f"车 {number}" for number in range(80)}
    with torch.no_grad():
        for key, part in model.model.named_modules():
            part.momentum = 1  # with the statistics of a real picture, the outputs differ from place to place
            if "cv3." in key and type(part) is torch.nn.Conv2d and part.bias is not None:
                part.weight *= 4
                part.bias[:2], part.bias[2:] = -2, -20
        model.model.train()(pixels)
    file = Path(model.export(format="onnx", imgsz=size, simplify=False, dynamic=name == "yolov8n"))
    [found] = YOLO(file, task=model.task)(picture, imgsz=size, conf=0.25, retina_masks=True, max_det=1000)
    boxes = found.obb or found.boxes
    columns = {"scores": boxes.conf, "classes": boxes.cls, "bounds": boxes.xyxy}
    np.savez(file.with_suffix(".npz"), **columns, **({"masks": found.masks.data} if found.masks else {}))
