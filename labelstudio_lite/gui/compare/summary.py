"""The dataset's AP, the rules that it was taken under, and the notes on it."""

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QWidget

from labelstudio_lite.compare.evaluation import Evaluation
from labelstudio_lite.compare.tables import rival_notes
from labelstudio_lite.gui import widgets
from labelstudio_lite.gui.compare.live import Live
from labelstudio_lite.wording import counted

MERGE = "To pair two classes, right-click one in the Label tab and merge it into the other."
_FOR_THE_WINDOW = {
    "--shape polygon": "Polygons as the Shape",
    ", or include unfinished work (--unfinished)": " to include them",
    "--max-dets": "the command evaluate --max-dets",
    "--split": "the command evaluate --split",
}
"""The notes name the command's options."""


class Summary(QWidget):
    def __init__(self, live: Live) -> None:
        super().__init__()
        self._live = live
        self.headline, self.rules = widgets.label(style="heading"), widgets.label(style="muted", wrap=True)
        self.notes = widgets.icon_button("information-outline", "Show the notes on these figures", self._show_notes)
        self.notes.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        self.notes.setStyleSheet("padding: 0")
        self.setLayout(widgets.column(widgets.row(self.headline, None, self.notes), self.rules, spacing=0))
        live.changed.connect(self._show_headline)
        live.analysed.connect(self._fill)

    def _show_headline(self) -> None:
        if result := self._live.result:
            second = "updating…" if self._live.outdated else f"AP50 {result.ap50:.3f}"
            self.headline.setText(f"AP {result.ap:.3f}   {second}")
        else:
            self.headline.clear()

    def _fill(self) -> None:
        self._show_headline()
        result = self._live.result
        rules = str(result.comparison.protocol) if result else ""
        text = rules.removesuffix(" AP").replace("bounding ", "") or self._live.problem  # short enough for one line
        self.rules.setText(f"{text}\nThe run uses other class names. {MERGE}" if result and _unpaired(result) else text)
        self.notes.defaultAction().setIconText(counted(len(self._notes()), "note"))
        self.notes.setVisible(bool(self._notes()))

    def _notes(self) -> tuple[str, ...]:
        live = self._live
        return live.result.notes + rival_notes(live.result, live.rival, live.names[1]) if live.result else ()

    def _show_notes(self) -> None:
        text = "\n".join(self._notes())
        for option, words in _FOR_THE_WINDOW.items():
            text = text.replace(option, words)
        self._live.session.warn(text)


def _unpaired(result: Evaluation) -> bool:
    """Whether most predictions are of classes without a true object, while a true class is never predicted."""
    comparison = result.comparison
    true = np.unique(comparison.truth_class[comparison.counted])
    predicted = comparison.prediction_class[comparison.by_score]
    return bool(2 * np.isin(predicted, true).sum() < len(predicted) and not np.isin(true, predicted).all())
