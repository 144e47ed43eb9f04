"""From a raster's bands to 8-bit RGB: the one rule for the canvas, the models and exports."""

from collections.abc import Sequence

import numpy as np

from labelstudio_lite.geometry.arrays import Floats, Pixels
from labelstudio_lite.imagery.headers import Header
from labelstudio_lite.imagery.levels import Level, Planes
from labelstudio_lite.labels.bands import Bands

PERCENTILES = (0.5, 99.5)
_COLOURS = ("red", "green", "blue")


def choice_for(header: Header, choices: Sequence[Bands]) -> Bands | None:
    return next((choice for choice in choices if choice.kind == header.kind), None)


def band_names(level: Level) -> list[str]:
    """Empty where the file gives a band neither a description nor a colour."""
    if level.roles[0] == "palette":
        return list(_COLOURS)
    roles = ("" if role in ("undefined", "gray") else role for role in level.roles)
    return [(text or "").strip() or role for text, role in zip(level.raster.descriptions, roles, strict=True)]


def shown_bands(level: Level, choice: Bands | None) -> tuple[int, ...]:
    """Unless chosen: those that the file calls red, green and blue, or else the first three, or else the first."""
    if choice and choice.shown:
        return choice.shown
    names = [name.lower() for name in band_names(level)]
    if set(_COLOURS) <= set(names):
        return tuple(names.index(colour) + 1 for colour in _COLOURS)
    return (1, 2, 3) if level.count - ("alpha" in names) >= 3 else (1,)


def limits_of(samples: Sequence[Planes], blank: float | None) -> Floats:
    """For each band, the values between which the middle 99% of each sample's data lie."""
    found = []
    for bands in zip(*samples, strict=True):
        thinned = (_numbers(band.ravel()[:: max(1, band.size // 1_000_000) | 1], blank) for band in bands)
        parts = [_without_fill(part) for values in thinned if len(part := values[np.isfinite(values)])] or [
            np.arange(2.0)
        ]
        ends = np.array([np.percentile(part, PERCENTILES) for part in parts])
        low, high = ends.min(), ends.max()
        if high <= low:
            low, high = min(map(np.min, parts)), max(map(np.max, parts))
        found.append((low, high if high > low else low + max(1, abs(low))))
    return np.array(found, float)


def _without_fill(values: Planes) -> Planes:
    """No-data that the file does not declare, such as -10000: one common value that lies far beyond all the others."""
    for fill in filter(lambda end: not 0 < end < 32767, (values.min(), values.max())):
        rest = values[values != fill].astype(float)
        if 0 < len(rest) < (1 - PERCENTILES[0] / 100) * len(values):
            low, high = np.percentile(rest, (10, 90))
            reach = 5 * (high - low)
            if reach and not low - reach <= fill <= high + reach:
                # Overviews also hold blends of it with the data.
                values = rest[rest >= low - reach] if fill < low else rest[rest <= high + reach]
    return values


def as_rgb(planes: Planes, limits: Floats | None, blank: float | None) -> Pixels:
    """Without `limits`, 8-bit values stay as they are. With them, no-data is black."""
    if limits is not None:
        low, high = limits.T[..., None, None]
        with np.errstate(over="ignore", invalid="ignore"):
            values = (_numbers(planes, blank) - low.astype(np.float32)) * (255 / (high - low)).astype(np.float32)
        planes = np.nan_to_num(values, copy=False).clip(0, 255).round().astype(np.uint8)
    return np.dstack(list(planes) * (3 // len(planes)))


def _numbers(values: Planes, blank: float | None) -> Planes:
    """As floats, with NaN for no-data."""
    with np.errstate(over="ignore"):
        numbers = values.astype(np.float32)
        if blank is not None:
            numbers[values == blank] = np.nan
    return numbers
