"""`labelstudio-lite train`."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from labelstudio_lite.cli.common import print_notes, progress_bar
from labelstudio_lite.errors import Error


def run(
    *files: Annotated[Path, Parameter(name="SOURCE... MODEL_FILE")],
    minutes: float = 10,
    val: Path | None = None,
    device: str = "auto",
    seed: int = 0,
) -> None:
    """Train a detector on labelled pictures.

    Args:
        files: One or more projects or datasets, then the .safetensors file to write.
        minutes: How long to train.
        val: A project or dataset to score the model on. Its pictures are never trained on.
        device: auto, cpu, cuda or cuda:N.
        seed: Chooses the crops and the first weights.
    """
    from labelstudio_lite.workflows.train import train

    if len(files) < 2:
        raise Error("Name the labelled pictures, then the model to write: train SOURCE... MODEL.safetensors")
    with progress_bar() as progress:
        result = train(files[:-1], files[-1], minutes=minutes, val=val, device=device, seed=seed, progress=progress)
    print_notes(result.notes)
    print(f"Wrote {result.model_file} after {result.steps} steps. Classes: {', '.join(result.classes)}.")
    print(
        "There is no score: no picture was set aside." if result.ap50 is None else f"Validation AP50 {result.ap50:.3f}"
    )
