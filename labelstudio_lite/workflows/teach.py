"""Training on an open project, and the models that are stored with it."""

import re
import shutil
from collections.abc import Sequence
from pathlib import Path

from labelstudio_lite.errors import Cancelled, InputError
from labelstudio_lite.models.taught.reports import Score, Step
from labelstudio_lite.models.taught.spec import read_spec
from labelstudio_lite.progress import Progress, silent
from labelstudio_lite.store import places
from labelstudio_lite.workflows.checkpoints import Busy
from labelstudio_lite.workflows.project import Project
from labelstudio_lite.workflows.train import Training, partial_file, train


class Teaching:
    """One training on a project's finished work, under a new name. Another thread may watch it."""

    def __init__(self, project: Project, minutes: float, *, afresh: bool = False) -> None:
        if project.store.file is None:
            project.store.write(())  # the models' place follows from the project file's
        self.project, self.minutes = project, minutes
        self.start = None if afresh else next(iter(models(project)), None)
        self.file = _next_file(models_folder(project))
        self.steps: list[Step] = []
        self.scores: list[Score] = []
        self.unscored = False
        """True once it is known that there is no validation picture."""
        self.result: Training | None = None

    @property
    def kept(self) -> Path | None:
        """The model, or else the last checkpoint."""
        return next(filter(Path.exists, (self.file, partial_file(self.file))), None)

    @property
    def learning(self) -> bool:
        """From the first step to the last, during which progress is in seconds."""
        return bool(self.steps) and self.steps[-1].seconds < self.minutes * 60

    def run(self, progress: Progress = silent) -> Training:
        """Cancelling through `progress` ends it with the best model so far, if there is one."""
        stopped = False

        def watching(done: float, total: float, text: str) -> None:
            nonlocal stopped
            try:
                progress(done, total, text)
            except Cancelled:
                if stopped:  # `train` is checking or scoring pictures, where it does not ask whether to stop
                    raise
                stopped = True

        while self.result is None:
            try:
                self.result = train(
                    self.project,
                    self.file,
                    minutes=self.minutes,
                    start=self.start,
                    on_report=self._note,
                    stop=lambda: stopped,
                    progress=watching,
                )
            except Busy:  # another window is teaching this project, and has no checkpoint yet
                self.file = _next_file(self.file.parent, _number(self.file))
        return self.result

    def _note(self, report: Step | Score) -> None:
        if isinstance(report, Score):
            self.scores.append(report)
        else:
            self.steps.append(report)
            self.unscored = not self.scores and (self.unscored or self.kept is not None)


def models_folder(project: Project) -> Path:
    """Beside the project file. Projects that are stored away from their pictures may share a folder, but not this."""
    file = project.store.file or project.folder / places.FILE_NAME
    return file.with_name("models" if file.name == places.FILE_NAME else f"{file.stem} models")


def models(project: Project) -> list[Path]:
    """The last taught comes first, by its number, since copying may change dates. Checkpoints count."""
    files = filter(_is_usable, models_folder(project).glob("*.safetensors"))
    return sorted(files, key=lambda file: (_number(file), file.name), reverse=True)


def title(model: Path) -> str:
    return re.sub(r"\.partial$", " (interrupted)", model.stem)


def copy_models(files: Sequence[Path], project: Project) -> None:
    """To a project's new place. Nothing that is there is replaced."""
    for file in files:
        if not (copy := models_folder(project) / file.name).exists():
            copy.parent.mkdir(exist_ok=True)
            shutil.copyfile(file, copy)


def finished_work(project: Project) -> tuple[int, int]:
    """How many images are done, and how many areas on the others."""
    statuses = list(project.statuses().values())
    return sum(status.done for status in statuses), sum(len(status.areas) for status in statuses if not status.done)


def _next_file(folder: Path, after: int = 0) -> Path:
    number = 1 + max([after, *map(_number, folder.glob("*.safetensors"))])
    return folder / f"Taught {number}.safetensors"


def _number(file: Path) -> int:
    found = re.match(r"Taught ([0-9]+)", file.name)
    return int(found[1]) if found else 0


def _is_usable(file: Path) -> bool:
    try:
        return read_spec(file) is not None
    except (InputError, OSError):
        return False
