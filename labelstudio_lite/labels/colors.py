"""Colours for classes."""

import colorsys
from collections.abc import Collection
from itertools import chain

# Bright, and far from the greys, browns and dull greens of the ground.
PALETTE = (
    "#ffd21f", "#22d3ee", "#ff5ca8", "#84f542", "#ff8a2b", "#b08cff",
    "#4d9bff", "#ff5c5c", "#2ef2b1", "#f3a6ff", "#d7f26b", "#ffb99c",
)  # fmt: skip
_GOLDEN_RATIO = 0.618034


def unused_color(taken: Collection[str]) -> str:
    """There are only so many bright ones, so among thousands of classes some repeat."""
    tried = chain(PALETTE, map(_generated, range(len(taken), len(taken) + 5)))
    return next((color for color in tried if color not in taken), _generated(len(taken) + 5))


def _generated(index: int) -> str:
    channels = colorsys.hsv_to_rgb(index * _GOLDEN_RATIO % 1, 0.5 + index * 0.1373 % 0.4, 1)
    return "#" + "".join(f"{round(255 * channel):02x}" for channel in channels)
