"""`labelstudio-lite train`."""

import sys
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

from labelstudio_lite.cli.common import print_notes, progress_bar
from labelstudio_lite.errors import Error
from labelstudio_lite.wording import counted


def run(
    *files: Annotated[Path, Parameter(name="SOURCE... MODEL_FILE")],
    minutes: float = 10,
    val: Path | None = None,
    start: str | None = None,
    fresh: bool = False,
    size: Literal["auto", "compact", "full"] = "auto",
    device: str = "auto",
    seed: int = 0,
) -> None:
    """Train a detector on labelled pictures.

    Args:
        files: One or more projects or datasets, then the .safetensors file to write. If that file is already a model,
            training continues from it.
        minutes: How long to train.
        val: A project or dataset to score the model on. Its pictures are never trained on.
        start: Another trained model to continue from, or starter.
        fresh: Start from ImageNet weights, even if MODEL_FILE exists.
        size: By default, compact on the CPU and full on a GPU.
        device: auto, cpu, cuda or cuda:N.
        seed: Chooses the crops and the first weights.
    """
    from labelstudio_lite.models.errors import WorkerDied
    from labelstudio_lite.workflows.train import partial_file, train

    if len(files) < 2:
        raise Error("Name the labelled pictures, then the model to write: train SOURCE... MODEL.safetensors")
    try:
        with progress_bar() as progress:
            result = train(
                files[:-1],
                files[-1],
                minutes=minutes,
                val=val,
                start=start,
                fresh=fresh,
                size=size,
                device=device,
                seed=seed,
                progress=progress,
            )
    except (KeyboardInterrupt, WorkerDied):
        if (kept := partial_file(files[-1])).exists():
            print(f"The best model so far is {kept}.", file=sys.stderr)
        raise
    print_notes(result.notes)
    print(f"Wrote {result.model_file} after {counted(result.steps, 'step')}. Classes: {', '.join(result.classes)}.")
    print(result.verdict)
