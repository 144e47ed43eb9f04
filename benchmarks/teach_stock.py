"""torchvision's own fine-tuning recipe, against the clock, for `teach.py` to compare with.

As in its tutorial: Faster R-CNN ResNet-50-FPN with default anchors and resizing, three trainable stages, batches of two
whole pictures, mirroring, and SGD at 0.005 after a warm-up, falling tenfold at each third of the time. The tutorial
starts from COCO weights; here the backbone is ImageNet's, as ours is. It learns and gives upright boxes only.
"""

import time

import numpy as np
import safetensors.torch
import torch
from torchvision.models.detection import FasterRCNN
from torchvision.models.detection.backbone_utils import resnet_fpn_backbone

from labelstudio_lite import Dataset, ImageRecord, Shapes, imagery
from labelstudio_lite.models import downloads, hardware
from labelstudio_lite.progress import silent

BACKBONE = "timm/resnet50.a1_in1k"
BATCH, RATE, WARM_UP_SHARE = 2, 0.005, 0.1


def tensor(image: ImageRecord, device: torch.device) -> torch.Tensor:
    return torch.tensor(imagery.load(image.file), device=device).permute(2, 0, 1) / 255


def train_and_detect(taught: Dataset, scored: Dataset, seconds: float, device_name: str) -> tuple[Dataset, int]:
    """What it finds in `scored`, and how many steps it made."""
    torch.manual_seed(0)
    random, device, names = np.random.default_rng(0), hardware.choose_device(device_name), taught.class_names
    backbone = resnet_fpn_backbone(backbone_name="resnet50", weights=None, trainable_layers=3)
    imagenet = safetensors.torch.load_file(downloads.from_hub(BACKBONE, "model.safetensors", silent))
    backbone.body.load_state_dict({key: value for key, value in imagenet.items() if not key.startswith("fc.")})
    model = FasterRCNN(backbone, len(names) + 1, box_detections_per_img=300).to(device)
    learnt = [weight for weight in model.parameters() if weight.requires_grad]
    optimiser, examples = torch.optim.SGD(learnt, RATE, momentum=0.9, weight_decay=5e-4), list(taught)
    began, steps = time.monotonic(), 0
    while (spent := (time.monotonic() - began) / seconds) < 1:
        optimiser.param_groups[0]["lr"] = RATE * min(1, 0.001 + spent / WARM_UP_SHARE) * 0.1 ** int(3 * spent)
        images, targets = [], []
        for index in random.integers(len(examples), size=BATCH):
            image, shapes = tensor(examples[index][0], device), examples[index][1]
            if random.random() < 0.5:
                image, shapes = image.flip(2), shapes.transformed(np.diag([-1, 1]), (image.shape[2], 0))
            boxes, labels = torch.tensor(shapes.bounds).float(), torch.tensor(shapes.label_index(names) + 1)
            images.append(image)
            targets.append({"boxes": boxes.to(device), "labels": labels.to(device)})
        optimiser.zero_grad()
        sum(model(images, targets).values()).backward()
        optimiser.step()
        steps += 1
    model.eval()
    found = []
    with torch.inference_mode():
        for image in scored.images:
            result = {key: value.cpu().numpy() for key, value in model([tensor(image, device)])[0].items()}
            labels = [names[number - 1] for number in result["labels"]]
            found.append((image, Shapes.boxes(result["boxes"], labels, score=result["scores"])))
    return Dataset.from_images(found, taught.classes), steps
