"""How each status is drawn, on the canvas, in the gallery and in the report."""

from typing import Literal, NamedTuple

from labelstudio_lite.compare.comparison import Status


class Look(NamedTuple):
    title: str
    color: str
    line: Literal["solid", "dashed", "dotted"]


# Blue, vermilion and yellow after Okabe and Ito: they stay apart in every common kind of colour blindness.
LOOKS = {
    Status.MATCH: Look("Match", "#56b4e9", "solid"),
    Status.FALSE_POSITIVE: Look("False positive", "#ff6a2b", "dashed"),
    Status.MISS: Look("Miss", "#f0e442", "dotted"),
    Status.IGNORED: Look("Not counted", "#b8bec6", "dotted"),
}
FOUND_TRUTH = Look("Ground truth", "#ffffff", "solid")
