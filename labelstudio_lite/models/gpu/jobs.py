"""The worker's answer to whether its torch can use the GPU."""

from collections.abc import Iterator

import torch

from labelstudio_lite.progress import Progress


def probe(progress: Progress) -> Iterator[dict[str, str]]:
    """`problem` is empty if a sum came back from the card. Merely finding the card does not show that."""
    problem = "" if torch.version.cuda else "it is built without CUDA"
    if not problem:
        try:
            torch.ones(2, device="cuda").sum().item()
        except Exception as error:  # the kind depends on the driver and on the release
            problem = str(error).strip().split("\n")[0].split(". ")[0].rstrip(".") or type(error).__name__
    yield {"torch": str(torch.__version__), "file": torch.__file__, "problem": problem}
