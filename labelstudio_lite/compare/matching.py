"""The one matcher: each prediction, best score first, takes the object that it prefers among those still free."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from labelstudio_lite.geometry.arrays import Bools, Floats, Ints


class Links(NamedTuple):
    """Pairs of a prediction's row and a truth's row, with their overlap."""

    prediction: Ints
    truth: Ints
    iou: Floats

    @staticmethod
    def concat(parts: Iterable["Links"]) -> "Links":
        prediction, truth, iou = zip(*parts, strict=True)
        return Links(np.concatenate(prediction), np.concatenate(truth), np.concatenate(iou))

    def take(self, rows: Ints | Bools) -> "Links":
        index = np.flatnonzero(rows) if rows.dtype == bool else rows
        return Links(self.prediction[index], self.truth[index], self.iou[index])

    def firsts(self) -> "Links":
        """Each prediction's first link, where its links stand together."""
        return self.take(run_starts(self.prediction))


def assign(links: Links, shared: Bools) -> Links:
    """The links that greedy matching takes. They come by falling score, each prediction's by falling preference.

    A `shared` truth takes any number of predictions. Instead of a loop over predictions, all propose at once, each
    object keeps the earliest of its suitors, and the others move on to their next link. Since every object ranks the
    predictions alike, this ends in exactly the greedy result.
    """
    count = len(links.truth)
    if not count:
        return links
    place = np.where(shared[links.truth], len(shared) + np.arange(count), links.truth)
    has_next = np.append(links.prediction[1:] == links.prediction[:-1], False)
    held = np.full(len(shared) + count, count)
    proposed = run_starts(links.prediction)
    while len(proposed):
        wanted = place[proposed]
        before = held[wanted]
        np.minimum.at(held, wanted, proposed)
        won = held[wanted] == proposed
        refused = np.concatenate([proposed[~won], before[won & (before < count)]])
        proposed = refused[has_next[refused]] + 1
    return links.take(np.sort(held[held < count]))


def run_starts(values: Ints) -> Ints:
    """Where each run of equal values begins."""
    return np.flatnonzero(np.append(len(values) > 0, values[1:] != values[:-1]))


def stable_order(values: Ints) -> Ints:
    """A stable argsort of integers from -1. numpy has a radix sort, several times faster, for 16 bits only."""
    small = len(values) and values.max() < 2**15
    return np.argsort(values.astype(np.int16) if small else values, kind="stable")
