"""The top of the Compare panel: what is compared, by which rules, and at which thresholds."""

from collections.abc import Callable

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtWidgets import QGridLayout, QWidget

from labelstudio_lite.compare.comparison import LOWEST_IOU
from labelstudio_lite.compare.protocols import PROTOCOLS, SHAPE_TITLES
from labelstudio_lite.gui import widgets
from labelstudio_lite.gui.compare.live import Choice, Live

Action = Callable[[], object]


class Controls(QGridLayout):
    def __init__(self, live: Live, *, picked: Action, report: Action, best_score: Action) -> None:
        super().__init__()
        self._live = live
        names = ("Ground truth", "Predictions", "Second run", "Protocol", "Shape")
        self.truth, self.run, self.rival, self.protocol, self.shape = (
            widgets.Choice(name=name, picked=picked) for name in names
        )
        self.protocol.offer({None: "Suit the data"} | {name: name for name in PROTOCOLS})
        self.shape.offer({None: "Suit the data"} | {name: title.capitalize() for name, title in SHAPE_TITLES.items()})
        self.iou = widgets.slider(round(100 * LOWEST_IOU), 100, 50, lambda value: live.set_iou(value / 100))
        self.score = widgets.slider(0, 100, 50, lambda value: live.session.set_min_score(value / 100))
        self._iou_text, self._score_text = widgets.Line(), widgets.Line()
        self._against = widgets.label("Against", "muted")
        self._arrange(report, best_score)

    def offer(self, names: dict[int, str], choice: Choice) -> None:
        """`names` are those of the project's layers."""
        self.truth.offer(names, choice.truth)
        self.run.offer({**names, None: "Add a run from files…"}, choice.run)
        others = {id: name for id, name in names.items() if id not in (choice.truth, choice.run)}
        self.rival.offer({0: "No second run"} | others, choice.rival)
        for widget in (self._against, self.rival):
            widget.setVisible(bool(others))
        self.protocol.offer(self.protocol.options, choice.protocol)
        self.shape.offer(self.shape.options, choice.shape)

    def show_thresholds(self) -> None:
        score = self._live.session.min_score
        self._iou_text.show_text(f"{self._live.iou:.2f}")
        self._score_text.show_text(f"{score:.2f}" if score == round(score, 2) else f"{score:.3f}")
        with QSignalBlocker(self.score):
            self.score.setValue(round(100 * score))

    def _arrange(self, report: Action, best_score: Action) -> None:
        """The rows that are seldom needed stay folded away, which leaves the room to the gallery."""
        folded: list[QWidget] = []
        self.setSpacing(3)
        self.setColumnStretch(1, 1)
        rows = {"Truth": self.truth, "Run": self.run, "Against": self.rival, "Protocol": self.protocol}
        for row, (title, widget) in enumerate(
            {**rows, "Shape": self.shape, "IoU": self.iou, "Score": self.score}.items()
        ):
            self.addWidget(name := self._against if row == 2 else widgets.label(title, "muted"), row, 0)
            self.addWidget(widget, row, 1, 1, 3 if 1 < row < 5 else 2 if row == 1 else 1)
            widget.setAccessibleName(title)
            folded += [name, widget] if 3 <= row < 5 else []
        for row, text in ((5, self._iou_text), (6, self._score_text)):
            text.setFixedWidth(text.fontMetrics().horizontalAdvance("0.000 "))
            self.addWidget(text, row, 2)

        def fold() -> None:
            for widget in folded:
                widget.setVisible(more.isChecked())

        more = widgets.icon_button("tune", "Choose the protocol and the shape", fold)
        more.defaultAction().setCheckable(True)
        fold()
        write = widgets.button("Report…", report)
        write.setToolTip("Write the figures, the worst errors and the plots as one web page")
        write.setStyleSheet("padding: 4px 6px")
        self.addWidget(write, 0, 2, 1, 2)
        self.addWidget(more, 1, 3)
        best = widgets.icon_button("target", "The score with the best F1", best_score)
        self.addWidget(best, 5, 3, 2, 1, Qt.AlignmentFlag.AlignBottom)
