"""`labelstudio-lite gpu`."""

from pathlib import Path
from typing import Literal

from labelstudio_lite.cli.common import JsonOption, Switch, print_json, progress_bar
from labelstudio_lite.errors import Error


def run(
    action: Literal["status", "enable", "disable"] = "status",
    /,
    *,
    backend: str = "auto",
    wheels: Path | None = None,
    force: Switch = False,
    json: JsonOption = False,
) -> None:
    """Let models use an NVIDIA card, or go back.

    Args:
        action: enable installs a CUDA build of PyTorch for this user, and tests it. disable deletes it.
        backend: The build that enable downloads: auto, or a CUDA version such as cu126.
        wheels: A folder of wheels that enable installs from, without any network.
        force: Enable it even if it cannot use a GPU here. It must then pass the test on the CPU.
    """
    from labelstudio_lite.workflows import gpu

    if action != "enable" and (backend != "auto" or wheels or force):
        raise Error("--backend, --wheels and --force belong to: labelstudio-lite gpu enable")
    if action == "status":
        status = gpu.gpu_status()
        return print_json(status) if json else print(status.advice)
    with progress_bar() as progress:
        enable = action == "enable"
        text = gpu.enable_gpu(backend, wheels=wheels, force=force, progress=progress) if enable else gpu.disable_gpu()
    return print_json({"text": text}) if json else print(text)
