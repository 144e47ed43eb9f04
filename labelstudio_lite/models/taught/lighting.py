"""Other light and another camera, for a training crop."""

import cv2
import numpy as np

from labelstudio_lite.geometry.arrays import Floats, Pixels

LEVELS = np.linspace(0, 1, 256)
FEATHER = 2.0
"""How many pixels a pasted edge takes to fade."""


def relit(crop: Pixels, random: np.random.Generator) -> Pixels:
    """With a random hue, saturation, exposure, shadow, sharpness and noise."""
    hue = cv2.Rodrigues(np.ones(3) / np.sqrt(3) * random.normal(0, 0.2 if random.random() < 0.7 else 2))[0]
    saturation = random.uniform(0.5, 1.5) * (random.random() > 0.08)
    image = cv2.transform(crop, (saturation * hue + (1 - saturation) / 3) * np.exp(random.normal(0, 0.04, (3, 1))))
    gamma, contrast, exposure = np.exp(random.uniform((-0.45, -0.4, -0.35), (0.45, 0.35, 0.3)))
    middle = (cv2.mean(image)[1] / 255) ** gamma
    curve = ((LEVELS**gamma - middle) * contrast + middle) * exposure
    image = cv2.LUT(image, (255 * curve.clip(0, 1)).round().astype(np.uint8))
    if random.random() < 0.25:
        patches = cv2.resize(random.standard_normal((4, 4), np.float32), crop.shape[:2], interpolation=cv2.INTER_CUBIC)
        light = (255 - random.uniform(50, 150) * (patches * 10).clip(0, 1)).astype(np.uint8)
        image = cv2.multiply(image, cv2.cvtColor(light, cv2.COLOR_GRAY2RGB), scale=1 / 255)
    if random.random() < 0.5:
        detail = random.uniform(0, 2.2)
        image = cv2.addWeighted(image, detail, cv2.GaussianBlur(image, (0, 0), random.uniform(0.6, 1.3)), 1 - detail, 0)
    if random.random() < 0.4:
        noise, amount = random.integers(256, size=crop.shape[:2], dtype=np.uint8), random.uniform(0, 0.1)
        image = cv2.addWeighted(image, 1, cv2.cvtColor(noise, cv2.COLOR_GRAY2RGB), amount, -127.5 * amount)
    return image


def blended(patch: Pixels, under: Pixels, outline: Floats, random: np.random.Generator) -> Pixels:
    """`under` with the convex `outline` of `patch` on it, shifted in colour until the ground at its rim matches."""
    inside = cv2.fillConvexPoly(np.zeros(patch.shape[:2], np.float32), outline.astype(np.int32), 1)
    cover = np.minimum(2 * cv2.GaussianBlur(inside, (0, 0), FEATHER), 1)
    rim = ((cover > 0.05) & (cover < 0.9)).view(np.uint8)
    old, new = (np.float32(cv2.mean(ground, rim)[:3]) for ground in (patch, under))
    moved = (patch - old) * np.float32(random.uniform(0.5, 1.1)) + new
    return (under + (moved - under) * cover[..., None]).clip(0, 255).astype(np.uint8)
