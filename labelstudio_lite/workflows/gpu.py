"""Enabling the GPU where the program's own PyTorch cannot use it, and going back."""

import os
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path

from labelstudio_lite.errors import Cancelled, Error
from labelstudio_lite.models.gpu import card, environment, install
from labelstudio_lite.models.worker.client import PYTHON_VARIABLE, Worker, close_outdated
from labelstudio_lite.progress import Progress, silent
from labelstudio_lite.workflows import self_test

PROBE = "labelstudio_lite.models.gpu.jobs:probe"


@dataclass(frozen=True)
class GpuStatus:
    text: str
    card: str | None
    """The NVIDIA card's name, if its driver answers."""
    usable: bool
    """Whether models can run on it now."""
    enabled: bool
    """Whether models run with the PyTorch that `enable_gpu` installed."""
    can_enable: bool
    """Whether `enable_gpu` is worth trying."""
    size: int
    """The bytes that `disable_gpu` would free."""

    @property
    def advice(self) -> str:
        """`text`, with the commands that apply."""
        enable = f" To set it up{' again' * self.enabled}, run: labelstudio-lite gpu enable" * self.can_enable
        kind = "The GPU set-up is switched on, and takes" if self.enabled else "An unused GPU set-up takes"
        disk = f" {kind} {environment.size_text(self.size)}, which `labelstudio-lite gpu disable` frees."
        return self.text + disk * bool(self.size) + enable


def gpu_status(*, worker: Worker | None = None, progress: Progress = silent) -> GpuStatus:
    """Whether models can use an NVIDIA card, and if not, why. PyTorch is started only if there is something to try."""
    found, packages, chosen = card.find(), environment.current(), os.environ.get(PYTHON_VARIABLE)
    text, usable, enabled = "No NVIDIA card with a working driver was found.", False, False
    if found or packages:
        try:
            with nullcontext(worker) if worker else Worker() as asked:
                [facts] = asked.run(PROBE, progress)
        except Cancelled:
            raise
        except Error:
            facts = {"torch": "", "file": "", "problem": "it does not start"}
        usable, enabled = not facts["problem"], bool(packages and Path(facts["file"]).is_relative_to(packages))
        torch = f"PyTorch {facts['torch']}".strip()
        if usable:
            text = f"{torch} can use {found.name if found else 'the GPU'}."
        elif found:
            text = f"This computer has {found.name}, but {torch} cannot use it: {facts['problem']}."
    if chosen:
        text += f" {PYTHON_VARIABLE} decides which PyTorch runs."
    elif environment.is_switched_on() and not enabled:
        why = "no longer starts" if packages else "does not fit this version of the program"
        text += f" The earlier GPU set-up {why}, and is not used."
    can_enable = bool(found) and not usable and not chosen
    return GpuStatus(text, found.name if found else None, usable, enabled, can_enable, _size())


def enable_gpu(
    backend: str = "auto",
    *,
    wheels: str | os.PathLike[str] | None = None,
    force: bool = False,
    progress: Progress = silent,
) -> str:
    """Install a CUDA build of PyTorch for this user, test it, and only then switch it on. Says what the test found.

    Args:
        backend: The build to download: `auto`, or a CUDA version such as `cu126`.
        wheels: A folder of wheels to install from, without any network.
        force: Switch it on even if it cannot use a GPU here. It must then pass the test on the CPU.
    """
    if os.environ.get(PYTHON_VARIABLE):
        raise Error(f"{PYTHON_VARIABLE} decides which PyTorch runs. Unset it first.")
    source = install.source(backend, None if wheels is None else Path(wheels).expanduser())
    if not force:
        _require_card(backend)
    with environment.changing():
        try:
            environment.sweep()  # an attempt that was killed may have left gigabytes
            folder = environment.new_folder()
            install.install(folder, source, progress)
            torch, report = _test(folder, force, progress)
            environment.switch_on(folder, torch)
        except Cancelled:
            raise
        except (Error, OSError) as error:
            raise Error(f"{str(error).rstrip('.')}. Models run as they did before.") from error
        finally:
            _tidy()
    return report


def disable_gpu() -> str:
    """Go back to the program's own PyTorch, and delete what `enable_gpu` installed. Says how much that freed."""
    if not (before := _size()) and not environment.is_switched_on():
        return "There is no GPU set-up to remove."
    with environment.changing():
        environment.switch_off()
        _tidy()
    if left := _size():
        rest = f"{environment.size_text(left)} is still in use: remove it again when no model is running."
        return f"Models use the program’s own PyTorch from now on. {rest}"
    return f"Models use the program’s own PyTorch again. {environment.size_text(before)} was freed."


def _require_card(backend: str) -> None:
    if not (found := card.find()):
        raise Error("No NVIDIA card with a working driver was found. If there is a card, install NVIDIA’s driver.")
    if found.driver < card.OLDEST_DRIVER:
        raise Error(f"NVIDIA’s driver {found.driver} is too old. Update it to {card.OLDEST_DRIVER} or later first.")
    if backend.startswith("cu13") and (found.driver < card.CUDA_13_DRIVER or card.predates_cuda_13()):
        raise Error(f"CUDA 13 does not run on {found.name} with driver {found.driver}. Choose another build.")


def _test(folder: Path, force: bool, progress: Progress) -> tuple[str, str]:
    """torch's version, and an account of a detection with it."""

    def testing(*_: object) -> None:
        progress(0, 0, "Testing it with a detection")

    with Worker(packages=folder) as worker:
        [facts] = worker.run(PROBE, testing)
        if not Path(facts["file"]).is_relative_to(folder):
            raise Error(f"Python took PyTorch from {facts['file']}, not from {folder}.")
        fault = facts["problem"] and f"PyTorch {facts['torch']} cannot use the GPU: {facts['problem']}."
        if fault and not force:
            raise Error(fault)
        text, passed = self_test.detection(worker, "cpu" if fault else "cuda", testing)
    if not passed:
        raise Error(f"PyTorch {facts['torch']} gives wrong results: {text}.")
    testing()  # the last chance to cancel
    lead = f"{fault} It is switched on all the same" if fault else f"The GPU is enabled, with PyTorch {facts['torch']}"
    return facts["torch"], f"{lead}: {text}."


def _tidy() -> None:
    close_outdated()
    environment.sweep()


def _size() -> int:
    return sum(environment.size(folder) for folder in environment.root().glob("*/"))
