"""Choosing labels to import, and seeing what they will do before they do it."""

from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from PySide6.QtWidgets import QCheckBox, QFileDialog, QLineEdit, QRadioButton, QWidget

from labelstudio_lite import formats
from labelstudio_lite.errors import InputError
from labelstudio_lite.formats import LabelSet
from labelstudio_lite.gui import widgets
from labelstudio_lite.gui.dataset.dialogs import Dialog, report_box
from labelstudio_lite.gui.jobs import Job
from labelstudio_lite.gui.session import Session
from labelstudio_lite.labels import Dataset
from labelstudio_lite.labels.layers import LABELS
from labelstudio_lite.progress import Progress
from labelstudio_lite.wording import examples
from labelstudio_lite.workflows import sources
from labelstudio_lite.workflows.project import plans
from labelstudio_lite.workflows.project.importing import ImportPlan, has_scores, layer_name, plan_import, target_layer
from labelstudio_lite.workflows.project.opening import absolute, project_file

T = TypeVar("T")
Choice = LabelSet | Path
"""A path is another project, or something that was not recognised and whose reading will say why."""


class ImportDialog(Dialog):
    """It opens itself. If what was `dropped` only makes a new layer there is nothing to ask, so it stays shut."""

    def __init__(self, session: Session, parent: QWidget, dropped: Choice | None, *, comparing: bool) -> None:
        """While `comparing`, labels without scores get a layer of their own too."""
        super().__init__(parent, "Import labels")
        self._session, self._comparing = session, comparing
        self._job: Job | None = None
        self._searched: str | None = None
        self._choices: list[Choice] = []
        self._dataset: Dataset | None = None
        self._plan: ImportPlan | None = None
        path = dropped.path if isinstance(dropped, LabelSet) else dropped
        self.source = QLineEdit(str(path or ""), placeholderText="A label file, a dataset or a project")
        self.label_set, self.layer = widgets.Choice(), widgets.Choice()
        self.layer.setEditable(True)
        self.layer.setCompleter(None)  # type: ignore[arg-type]
        self.layer.setToolTip("Choose a layer, or type the name of a new one")
        self.add, self.replace = QRadioButton("Add to them"), QRadioButton("Replace them on the imported images")
        self.add.setChecked(True)
        self.skip_bad, self.preview = QCheckBox("Skip rows that cannot be read"), report_box()
        browse = widgets.button("File…", self._choose_file), widgets.button("Folder…", self._choose_folder)
        self.form.addRow("From", widgets.row(self.source, *browse))
        self.form.addRow("Label set", self.label_set)
        self.form.addRow("Into layer", self.layer)
        self.form.addRow("Existing shapes", widgets.row(self.add, self.replace, None, spacing=16))
        self.form.addRow("", self.skip_bad)
        self.confirm = self.arrange([self.preview], "Import", self._apply)

        self.source.textEdited.connect(lambda: self._wait("Press Enter to look at these labels."))
        self.source.editingFinished.connect(self._search)
        self.label_set.activated.connect(self._read)
        self.skip_bad.toggled.connect(self._read)
        self.layer.editTextChanged.connect(self._prepare)
        self.replace.toggled.connect(self._prepare)
        self.finished.connect(lambda: self._wait(""))
        if isinstance(dropped, LabelSet):
            self._searched = str(path)
            self._offer([dropped])
        else:
            self._search()
        if path is None:
            self.open()

    def _ask(self) -> None:
        if self.isHidden():
            self.open()

    def _choose_file(self) -> None:
        self._take(QFileDialog.getOpenFileName(self, "Import a label file", str(self._session.project.folder))[0])

    def _choose_folder(self) -> None:
        self._take(QFileDialog.getExistingDirectory(self, "Import a folder", str(self._session.project.folder)))

    def _take(self, path: str) -> None:
        if path:
            self.source.setText(path)
            self._search()

    def _wait(self, text: str) -> None:
        """Whatever was being worked out no longer holds."""
        if self._job:
            self._job.cancel()
        self._plan = None
        self.confirm.setEnabled(False)
        self.preview.setPlainText(text)
        self.label_set.setEnabled(bool(self._choices))
        self.layer.setEnabled(self._dataset is not None)

    def _start(self, title: str, work: Callable[[Progress], T], done: Callable[[T], None]) -> None:
        self._wait(f"{title}…")
        self._job = self._session.jobs.start(title, work, done, self._failed)

    def _failed(self, error: Exception) -> None:
        one_row = type(error) is InputError and self._dataset is None and not self.skip_bad.isChecked()
        advice = "\n\nCorrect the file, or skip the rows that cannot be read." if one_row and self._found() else ""
        self.preview.setPlainText(f"Nothing can be imported yet.\n\n{error}{advice}")
        self._ask()

    def _found(self) -> bool:
        return any(isinstance(each, LabelSet) for each in self._choices)

    def _search(self) -> None:
        text = self.source.text().strip().strip('"')  # Explorer's "Copy as path" adds the quotes
        if (text == self._searched and not self.source.isModified()) or (
            self.isHidden() and self._searched is not None
        ):
            return
        self.source.setModified(False)
        self._searched, self._choices, self._dataset = text, [], None
        self.label_set.clear()
        if not text:
            self._wait("Choose the labels. What they will change shows here first.")
            return
        path, own = absolute(Path(text).expanduser()), self._session.project.store.file

        def work(progress: Progress) -> list[Choice]:
            sets = formats.find(path) if path.exists() else []
            other = path.exists() and project_file(path) not in (None, own)
            return [*([path] if other or not sets else []), *sets]

        self._start("Looking for labels", work, self._offer)

    def _offer(self, choices: list[Choice]) -> None:
        self._choices = choices
        several = len(choices) > 1
        self.label_set.addItems(
            [c.title if isinstance(c, LabelSet) else f"{c.name}: project" if several else c.name for c in choices]
        )
        # Which of several sets is meant, or what bare numbers mean, is for the person to say.
        first = choices[0]
        if isinstance(first, LabelSet) and (several or formats.READERS[first.format].on_request):
            self.label_set.setPlaceholderText("Choose…")
            self.label_set.setCurrentIndex(-1)
            self._wait(
                f"There are {len(choices)} ways to read this. Choose a label set."
                if several
                else "The rows do not say what their numbers mean. Choose the label set to confirm its format."
            )
            self._ask()
        else:
            self.label_set.setCurrentIndex(0)
            self._read()

    def _read(self) -> None:
        if not self._choices or self.label_set.currentIndex() < 0:
            return
        chosen, skip_bad, self._dataset = self._choices[self.label_set.currentIndex()], self.skip_bad.isChecked(), None
        project = self._session.project

        def work(progress: Progress) -> Dataset:
            if isinstance(chosen, LabelSet):
                return formats.read(chosen, meant=sources.pictures_of(project), skip_bad=skip_bad, progress=progress)
            return sources.load_for_import(project, chosen, skip_bad=skip_bad, progress=progress)

        def done(dataset: Dataset) -> None:
            name = layer_name(project, chosen.path if isinstance(chosen, LabelSet) else chosen)
            apart = has_scores(dataset) or self._comparing
            target = plans.new_layer(project, name, "truth").name if apart else project.layers[LABELS].name
            self.layer.clear()
            self.layer.addItems(list(dict.fromkeys([target, *(layer.name for layer in project.layers.values()), name])))
            self._dataset = dataset
            self._prepare()

        self._start("Reading labels", work, done)

    def _prepare(self) -> None:
        if (dataset := self._dataset) is None:
            return
        project, replace = self._session.project, self.replace.isChecked()
        layer = target_layer(project, dataset, self.layer.currentText().strip() or None, "Imported")
        self._start(
            "Preparing the import", lambda _: plan_import(project, dataset, layer, replace_shapes=replace), self._show
        )

    def _show(self, plan: ImportPlan) -> None:
        self._plan, new = plan, plan.layer.id not in self._session.project.layers
        if new and self.isHidden():
            self._apply()
            if plan.notes:
                self._session.warn("\n".join(plan.notes))
            return
        self._ask()
        lines = [f"This will import {plan.summary}." if plan.edit else "The layer has all of these labels already."]
        lines += ["The layer is new."] * new
        lines += [f"New classes: {examples(plan.new_classes)}."] * bool(plan.new_classes)
        self.preview.setPlainText("\n".join([*lines, "", *plan.notes]).strip())
        self.confirm.setEnabled(bool(plan.edit))

    def _apply(self) -> None:
        if not (plan := self._plan):
            return
        session, project = self._session, self._session.project
        self.accept()
        session.jobs.start(
            "Importing",
            lambda _: project.apply(plan.edit),
            lambda _: session.say(f"Imported {plan.summary}. Undo takes it back."),
        )
