"""The Model panel's part for the one-click tool and for Tighten."""

from PySide6.QtWidgets import QFormLayout, QLineEdit, QSizePolicy, QWidget

from labelstudio_lite.editing.tools.assisted import AssistedTool
from labelstudio_lite.gui import widgets
from labelstudio_lite.gui.commands import Command
from labelstudio_lite.gui.jobs import Job
from labelstudio_lite.gui.model.assist import Assistant
from labelstudio_lite.gui.model.assist_marks import Marks
from labelstudio_lite.gui.model.options import Section
from labelstudio_lite.gui.session import Session
from labelstudio_lite.gui.widgets import Choice
from labelstudio_lite.labels import Kind
from labelstudio_lite.models.sam.client import DEFAULT_MODEL
from labelstudio_lite.progress import Progress
from labelstudio_lite.wording import counted
from labelstudio_lite.workflows.tighten import SHAPE_NOUNS, Tally, tighten_layer


class AssistPanel(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self.session, self.assistant = session, Assistant(session)
        self._job: Job | None = None
        session.canvas.overlays.append(Marks(self.assistant))
        self.shape = Choice({name: noun.capitalize() for name, noun in SHAPE_NOUNS.items()})
        self.shape.setToolTip("What a click, or Tighten, gives  (Shift+W)")
        self.model = QLineEdit(self.assistant.model, placeholderText=DEFAULT_MODEL)
        self.model.setToolTip("A SAM 2 model’s name on Hugging Face, or its folder")
        self.device, self.state = Choice({"auto": "Automatic", "cpu": "CPU"}), widgets.Line("muted")
        self.device.choose(session.settings.get("outline device", "auto"))
        self.use = widgets.button("Use the tool", lambda: session.use_tool(AssistedTool), icon=AssistedTool.icon)
        self.use.setToolTip("Click an object to get its shape  (W)")
        self.selection = widgets.button("Tighten selection", self.assistant.tighten_selection)
        self.selection.setToolTip("Fit the selected shapes to their objects  (U)")
        self.everything = widgets.button("Tighten all", lambda: session.attempt(self.tighten_all))
        self.everything.setToolTip("Fit every upright box, on every image, to its object. Undo takes it all back.")
        form = QFormLayout()
        form.setContentsMargins(0, 0, 0, 0)
        form.addRow("Name or folder", self.model)
        form.addRow("Device", self.device)
        self.setLayout(
            widgets.column(
                widgets.label("One click", "heading"),
                self.state,
                widgets.row(self.use, self.shape),
                widgets.row(self.selection, self.everything),
                Section("SAM model", widgets.holding(form)),
            )
        )
        self.setContentsMargins(0, 14, 0, 0)
        for widget in (self.use, self.shape, self.selection, self.everything):  # two equal columns
            widget.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.shape.activated.connect(lambda: self.assistant.configure("shape", self.shape.currentData()))
        self.device.activated.connect(lambda: self.assistant.configure("device", self.device.currentData()))
        self.model.editingFinished.connect(self._model_typed)
        refresh = widgets.later(self, self._refresh)
        session.state_changed.connect(refresh)
        session.jobs.changed.connect(refresh)
        self._refresh()

    def commands(self) -> list[Command]:
        selection, selected = self.assistant.tighten_selection, self._has_selection
        return [
            Command("assisted-shape", "Change what one click gives", self._next_shape, "Shift+W", "Tools"),
            Command("tighten", "Tighten", selection, "U", "Shape:kind", "arrow-collapse-all", selected),
            Command("tighten-all", "Tighten all upright boxes", self.tighten_all, "", "Model:tighten", "", self._idle),
        ]

    def tighten_all(self) -> None:
        session, segmenter, kind = self.session, self.assistant.new_segmenter(), Kind.named(self.assistant.shape)
        project, layer = session.project, session.desk.target

        def work(progress: Progress) -> Tally:
            with segmenter:
                return tighten_layer(project, layer, segmenter, kind, progress)

        def done(tally: Tally) -> None:
            session.say(f"{tally} Ctrl+Z takes it back.")
            if tally.skipped:
                session.warn("\n".join([f"Left out {counted(len(tally.skipped), 'picture')}:", *tally.skipped]))

        self._job = session.jobs.start("Tightening", work, done)

    def _idle(self) -> bool:
        return bool(self.session.image) and not (self._job and self._job.running)

    def _has_selection(self) -> bool:
        return len(self.session.desk.selection.ids) > 0

    def _next_shape(self) -> None:
        names = list(SHAPE_NOUNS)
        self.assistant.configure("shape", names[(names.index(self.assistant.shape) + 1) % len(names)])
        self.session.say(f"One click and Tighten now give a {SHAPE_NOUNS[self.assistant.shape]}.")

    def _model_typed(self) -> None:
        if (name := self.model.text().strip().strip('"') or DEFAULT_MODEL) != self.assistant.model:
            self.assistant.configure("model", name)

    def _refresh(self) -> None:
        device = self.assistant.device
        self.state.show_text(f"SAM runs on {device}" if device else "SAM 2 is downloaded when first used")
        self.shape.choose(self.assistant.shape)
        self.use.setEnabled(bool(self.session.image))
        self.selection.setEnabled(self._has_selection())
        self.everything.setEnabled(self._idle())
