"""The Model panel's offer to enable the GPU, and its dialog."""

from collections.abc import Callable

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QFileDialog, QLineEdit, QProgressBar, QRadioButton, QWidget

from labelstudio_lite.gui import widgets
from labelstudio_lite.gui.dataset.dialogs import Dialog
from labelstudio_lite.gui.jobs import Job, Jobs
from labelstudio_lite.gui.session import Session
from labelstudio_lite.models.gpu.environment import size_text
from labelstudio_lite.models.gpu.install import BACKENDS
from labelstudio_lite.models.worker.client import Worker
from labelstudio_lite.progress import Progress
from labelstudio_lite.workflows import gpu


class GpuDialog(Dialog):
    def __init__(self, parent: QWidget, card: str, enable: Callable[[str, str | None], object]) -> None:
        super().__init__(parent, "Enable GPU")
        self._enable = enable
        self.download, self.offline = QRadioButton("Download"), QRadioButton("From a folder")
        self.backend = widgets.Choice(BACKENDS)
        self.folder = QLineEdit(placeholderText="Wheels of torch and torchvision, for use offline")
        for radio in (self.download, self.offline):  # level with their fields
            radio.setMinimumHeight(self.backend.sizeHint().height())
        self.form.addRow("Card", widgets.label(card))
        self.form.addRow(self.download, self.backend)
        self.form.addRow(self.offline, widgets.row(self.folder, widgets.button("Browse…", self._browse)))
        about = (
            "This installs a CUDA build of PyTorch for you alone, which takes about 6 GB of disk. You can go on "
            "working meanwhile. It is switched on only after it has passed a test on the card."
        )
        self.start = self.arrange([widgets.label(about, "muted", wrap=True)], "Enable GPU", self._start)
        self.download.toggled.connect(self._refresh)
        self.folder.textChanged.connect(lambda: self.offline.setChecked(True))
        self.folder.textChanged.connect(self._refresh)
        self.download.setChecked(True)

    @property
    def _wheels(self) -> str:
        return self.folder.text().strip().strip('"')

    def _browse(self) -> None:
        if folder := QFileDialog.getExistingDirectory(self, "Choose the folder of wheels", self._wheels):
            self.folder.setText(folder)
            self.offline.setChecked(True)

    def _refresh(self) -> None:
        self.backend.setEnabled(self.download.isChecked())
        self.start.setEnabled(self.download.isChecked() or bool(self._wheels))

    def _start(self) -> None:
        self._enable(*((self.backend.currentData(), None) if self.download.isChecked() else ("auto", self._wheels)))
        self.accept()


class GpuOffer(QWidget):
    """Hidden unless there is a card to enable. `removal` is the way back, which the panel puts among its options."""

    changed = Signal()
    """Models may run on another device now."""

    def __init__(self, session: Session, worker: Worker) -> None:
        super().__init__()
        self.session, self._worker = session, worker
        self.status: gpu.GpuStatus | None = None
        self.job: Job | None = None
        self.jobs = Jobs(self)  # not the session's, which stop when another project is opened
        self._checking: Job | None = None
        self.text, self.outcome = widgets.label(wrap=True), widgets.label(style="muted", wrap=True)
        for label in (self.text, self.outcome):
            label.setMinimumWidth(1)
        self.enable_button = widgets.button("Enable GPU…", self._ask)
        self.cancel_button, self._doing = widgets.button("Cancel", self.cancel), widgets.Line()
        bar = QProgressBar(textVisible=False, maximum=0)
        self._progress = widgets.holding(widgets.column(self._doing, widgets.row(bar, self.cancel_button), spacing=2))
        self._offer = widgets.holding(widgets.column(self.text, self.enable_button))
        self.removal = widgets.button("", self._ask_to_remove)
        self.removal.setToolTip("Go back to the program’s own PyTorch, and free the disk space")
        self.setLayout(widgets.column(self._offer, self._progress, self.outcome))
        self.setContentsMargins(0, 0, 0, 8)
        self.hide()
        self.removal.hide()
        self.jobs.changed.connect(self._refresh)
        session.closing.connect(self._close)

    def check(self) -> None:
        """Look for a card, once, in the background."""
        if not self._checking:
            self._check()

    def enable(self, backend: str, wheels: str | None) -> None:
        self._start(lambda progress: gpu.enable_gpu(backend, wheels=wheels, progress=progress), "Starting")

    def remove(self) -> None:
        self._start(lambda _: gpu.disable_gpu(), "Removing the GPU set-up")
        self.cancel_button.hide()

    def cancel(self) -> None:
        if self.job:
            self.job.cancel()
            self._refresh()

    def _check(self) -> None:
        if self._checking:
            self._checking.cancel()
        self._checking = self.jobs.start(
            "", lambda progress: gpu.gpu_status(worker=self._worker, progress=progress), self._show_status
        )

    def _ask(self) -> None:
        assert self.status and self.status.card
        GpuDialog(self.window(), self.status.card, self.enable).open()

    def _ask_to_remove(self) -> None:
        if widgets.ask(self, "Remove the GPU set-up? To get it back, it must be installed again.", "Remove"):
            self.remove()

    def _start(self, work: Callable[[Progress], str], text: str) -> None:
        if self.job is None:
            self.outcome.clear()
            self.cancel_button.show()
            self.job = self.jobs.start("GPU", work, self._done, lambda error: self.session.warn(str(error)))
            self.job.text = self.job.text or text
            self._refresh()

    def _done(self, text: str) -> None:
        self.session.say(text)
        self.outcome.setText(text)
        self._refresh()

    def _show_status(self, status: gpu.GpuStatus) -> None:
        self.status = status
        self.text.setText(status.text)
        self.removal.setText(f"Remove GPU set-up ({size_text(status.size)})")
        self._refresh()

    def _refresh(self) -> None:
        if self.job and not self.job.running:
            self.job = self.status = None
            self._check()
            self.changed.emit()
        idle = self.status if self.job is None else None
        offered = bool(idle and idle.can_enable)
        self._offer.setVisible(offered)
        self.removal.setVisible(bool(idle and idle.size))
        self._progress.setVisible(self.job is not None)
        self.outcome.setVisible(bool(self.outcome.text()))
        self.setVisible(offered or self.job is not None or bool(self.outcome.text()))
        if self.job:
            self._doing.show_text("Stopping" if self.job.cancelled else self.job.text)

    def _close(self) -> None:
        self.jobs.stop_all()
        self.job = None  # so that its end starts nothing new
