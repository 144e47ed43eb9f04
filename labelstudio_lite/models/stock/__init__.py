"""torchvision's own detectors, with COCO weights or from a checkpoint."""
