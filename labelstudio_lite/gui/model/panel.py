"""The Model panel."""

from collections.abc import Callable, Sequence
from functools import partial

from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QProgressBar, QWidget

from labelstudio_lite.errors import Error
from labelstudio_lite.gui import widgets
from labelstudio_lite.gui.commands import Command
from labelstudio_lite.gui.jobs import Job
from labelstudio_lite.gui.model.assist_panel import AssistPanel
from labelstudio_lite.gui.model.chooser import ModelChooser
from labelstudio_lite.gui.model.class_map import ClassMap
from labelstudio_lite.gui.model.gpu import GpuOffer
from labelstudio_lite.gui.model.options import Corrections, Options, Section
from labelstudio_lite.gui.session import Session
from labelstudio_lite.models import catalog, running
from labelstudio_lite.models.detector import ModelChoice, ModelInfo, Region
from labelstudio_lite.models.errors import DownloadFailed, OutOfMemory, Unavailable
from labelstudio_lite.models.worker.client import Worker
from labelstudio_lite.wording import counted, examples
from labelstudio_lite.workflows.prelabel_project import Run, prelabel


class ModelPanel(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self.session, self.worker = session, Worker()
        self.job: Job | None = None
        self.info: ModelInfo | None = None
        self._asking: Job | None = None
        self.chooser, self.options, self.corrections = ModelChooser(session), Options(), Corrections()
        self.classes, self.assist = ClassMap(session), AssistPanel(session)
        self.gpu = GpuOffer(session, self.worker)
        self.about, self.assumed = (widgets.label(style="muted", wrap=True) for _ in range(2))
        self.message, self.device, self._doing = widgets.label(wrap=True), widgets.Line("muted"), widgets.Line()
        self.message.setMinimumWidth(1)  # a long path must not widen the panel
        self.buttons = {
            "image": widgets.button("This image", self.run_image, primary=True),
            "all": widgets.button("All images", self.run_all),
            "visible": widgets.button("Visible part", self.run_visible),
            "chosen": widgets.button("Chosen images", self.run_chosen),
        }
        self.buttons["image"].setToolTip("Pre-label this image  (Ctrl+P)")
        self.buttons["all"].setToolTip("Pre-label every image that this model has not done yet  (Ctrl+Shift+P)")
        self.buttons["chosen"].setToolTip("Pre-label the images that are selected in the list")
        self.cancel_button, self._bar = widgets.button("Cancel", self.cancel), QProgressBar(textVisible=False)
        self._progress = widgets.holding(widgets.row(widgets.column(self._doing, self._bar), self.cancel_button))
        self.download_button = widgets.button("Download", lambda: self.session.attempt(self.download))
        self.download_button.setToolTip("Fetch the weights now, to choose its classes before it runs")
        missing = widgets.label("Its weights are downloaded when it first runs.", "muted", wrap=True)
        self._download = widgets.holding(widgets.row(missing, self.download_button))
        self._class_section = Section("Classes", self.classes)
        self._checkpoint = Section("Checkpoint", widgets.holding(widgets.column(self.assumed, self.corrections)))
        first, second, third, fourth = self.buttons.values()
        self.setLayout(
            widgets.column(
                widgets.label("Pre-label", "heading"),
                self.chooser,
                widgets.row(first, second),  # above what comes and goes, so that they never move under the pointer
                widgets.row(third, fourth),
                self.about,
                self._download,
                self.device,
                self.gpu,
                self._progress,
                self.message,
                self._class_section,
                Section("Options", widgets.holding(widgets.column(self.options, self.gpu.removal))),
                self._checkpoint,
                self.assist,
                None,
                margin=10,
            )
        )
        self.chooser.chosen.connect(self._model_chosen)
        self.classes.changed.connect(lambda: self.chooser.remember("classes", self.classes.mapping))
        self.options.changed.connect(self._options_changed)
        self.corrections.changed.connect(self._options_changed)
        self.gpu.changed.connect(self._ask)
        self.gpu.changed.connect(self.assist.assistant.reload)
        session.jobs.changed.connect(self._show_job)
        session.image_changed.connect(self._show_job)
        session.prelabel_requested.connect(self._run_model)
        session.closing.connect(self.worker.close)
        self._model_chosen()

    def commands(self) -> list[Command]:
        idle = self._can_run
        return [
            Command("prelabel", "Pre-label this image", self.run_image, "Ctrl+P", "Model", "play", idle),
            Command("prelabel-visible", "Pre-label the visible part", self.run_visible, "", "Model", "", idle),
            Command("prelabel-chosen", "Pre-label the chosen images", self.run_chosen, "", "Model", "", idle),
            Command("prelabel-all", "Pre-label all images", self.run_all, "Ctrl+Shift+P", "Model", "", idle),
            Command("prelabel-cancel", "Cancel pre-labelling", self.cancel, "", "Model", "", lambda: self.job),
            *self.assist.commands(),
        ]

    def run_image(self) -> None:
        self.run([self.session.image])

    def run_all(self) -> None:
        self.run(self._from_here(self.session.project.images))

    def run_chosen(self) -> None:
        self.run(self.session.chosen_images() or [self.session.image])

    def run_visible(self) -> None:
        left, top, right, bottom = self.session.canvas.view.visible.clip(0, self.session.desk.size * 2).tolist()
        self.run([self.session.image], (left, top, right, bottom))

    def run(self, images: Sequence[str], region: Region | None = None) -> None:
        if not self._can_run():
            return
        try:
            recipe = running.Recipe(self._choice(), self.options.settings(), dict(self.chooser.recall("classes")))
        except Error as error:
            self.session.warn(str(error))
            return
        self._tell("")
        self.session.withdrawn.emit("prelabel")
        work = partial(prelabel, self.session.project, images, recipe, self.worker, region)
        failed = partial(self._run_failed, partial(self.run, images, region))
        self.job = self.session.jobs.start("Pre-labelling", work, self._finished, failed)
        self._show_job()

    def download(self) -> None:
        work, failed = partial(running.describe, self.worker, self._choice()), partial(self._run_failed, lambda: None)
        self.job = self.session.jobs.start("Model", work, lambda _: self._ask(), failed)
        self._show_job()

    def cancel(self) -> None:
        if self.job:
            self.job.cancel()

    def showEvent(self, event: QShowEvent) -> None:
        if self.info is None and not (self._asking and self._asking.running) and not self.message.text():
            self._ask()

    def _run_model(self, name: str, images: list[str]) -> None:
        self.chooser.use(name)
        self.run(self._from_here(images))
        self.session.state_changed.emit()

    def _from_here(self, images: list[str]) -> list[str]:
        """Starting where the person is lets them review at once."""
        start = images.index(self.session.image) if self.session.image in images else 0
        return images[start:] + images[:start]

    def _can_run(self) -> bool:
        return self.session.is_open and bool(self.session.image) and self.job is None

    def _choice(self) -> ModelChoice:
        return self.corrections.choice(self.chooser.name, self.options.values["device"])

    def _model_chosen(self) -> None:
        for form in (self.options, self.corrections):
            form.show_values(self.chooser.recall("options"))
        self._tell("")
        self._show_info(None)
        self._show_job()
        if self.isVisible():
            self._ask()

    def _options_changed(self) -> None:
        values = self.options.values | self.corrections.values
        if values != self.chooser.recall("options"):
            self.chooser.remember("options", values)
            self._tell("")
            self._ask()

    def _ask(self) -> None:
        """Find out the device and the classes, unless that would mean a download that nobody asked for."""
        if self._asking:
            self._asking.cancel()
            self._asking = None
        self.device.show_text("Starting…")
        try:
            work = partial(running.preview, self.worker, self._choice())
        except Error as error:
            self._cannot_load(error)
            return
        self._asking = self.session.jobs.start("", work, self._show_preview, self._cannot_load)

    def _show_preview(self, preview: ModelInfo | str) -> None:
        self.gpu.check()
        self._show_info(None if isinstance(preview, str) else preview)
        if isinstance(preview, str):
            self.device.show_text(f"Runs on {preview}")
            self._download.show()

    def _show_info(self, info: ModelInfo | None) -> None:
        self.info, name = info, self.chooser.name
        names = [entry.name for entry in info.classes] if info else []
        if info:
            shape = {"box": "Boxes", "rotated": "Rotated boxes", "polygon": "Outlines"}[info.shape]
            self.about.setText(f"{shape} of {examples(names)}.")
            self.device.show_text(f"Runs on {info.device}")
        self.about.setVisible(info is not None)
        self._download.hide()
        self.classes.show_classes(names, self.chooser.recall("classes"))
        self._class_section.setVisible(bool(names))
        if info:
            lead = f"Read as {info.architecture}." + " Assumed:" * bool(info.assumed)
            self.assumed.setText("\n• ".join([lead, *info.assumed]))
        self.assumed.setVisible(info is not None)
        self.corrections.show_only(correctable := catalog.correctable(name))
        self._checkpoint.setVisible(bool(correctable))
        self._checkpoint.header.setChecked(bool(info and info.assumed) or self._checkpoint.header.isChecked())

    def _cannot_load(self, error: Exception) -> None:
        self.gpu.check()
        self._show_info(None)
        self.device.show_text("Not available")
        self._tell(
            f"{error}\n\nDrawing, comparing and exporting still work." if isinstance(error, Unavailable) else str(error)
        )

    def _finished(self, run: Run) -> None:
        if self.info is None and run.layer.details["model"] == self.chooser.name:
            self._show_info(run.info)
        if run.layer.id in self.session.project.layers:
            self.session.show_layer(run.layer.id, True)
        text = f"Found {counted(run.likely, 'likely object')} in {counted(run.finished, 'image')}." * bool(run.finished)
        earlier = f" The layer “{run.layer.name}” already had {counted(run.resumed, 'image')}." * bool(run.resumed)
        self._tell((text + earlier).strip())
        self.session.say(self.message.text())
        if run.notes:
            self.session.warn(
                "\n".join([*run.notes[:3], *[f"And {len(run.notes) - 3:,} more."] * (len(run.notes) > 3)])
            )

    def _run_failed(self, again: Callable[[], None], error: Exception) -> None:
        def retry(change: Callable[[], object]) -> Callable[[], object]:
            return lambda: (change(), again())  # type: ignore[func-returns-value]

        offers = {}
        if isinstance(error, DownloadFailed):
            offers["Use starter"] = retry(partial(self.chooser.use, catalog.STARTER))
        elif isinstance(error, OutOfMemory) and "CUDA" in str(error):
            offers["Run on the CPU"] = retry(partial(self.options.show_values, self.options.values | {"device": "cpu"}))
        elif isinstance(error, Unavailable):
            self._cannot_load(error)
        self.session.warn(str(error), offers, "prelabel")

    def _tell(self, text: str) -> None:
        self.message.setText(text)
        self.message.setVisible(bool(text))

    def _show_job(self) -> None:
        if self.job and not self.job.running:
            self._tell("Stopped. Run it again to go on from there." * self.job.cancelled)
            self.job = None
            self.session.state_changed.emit()
        if self._asking and self._asking.cancelled and not self._asking.running and self.isVisible():
            self._ask()  # opening another project stops every job
        for button in self.buttons.values():
            button.setEnabled(self._can_run())
        self.download_button.setEnabled(self.job is None)
        self._progress.setVisible(self.job is not None)
        if job := self.job:
            self._doing.show_text(job.text)
            self._bar.setMaximum(1000 if job.total else 0)
            self._bar.setValue(round(1000 * job.done / job.total) if job.total else 0)
