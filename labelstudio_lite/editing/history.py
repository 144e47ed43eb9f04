"""Undo and redo, with no limit: a step holds only the rows that it touched."""

from labelstudio_lite.labels.edits import Edit


class History:
    def __init__(self) -> None:
        self.done: list[Edit] = []
        self.undone: list[Edit] = []

    def record(self, edit: Edit) -> None:
        self.done.append(edit)
        self.undone.clear()

    def undo(self) -> Edit | None:
        """The edit to apply, if there is a step to take back."""
        if not self.done:
            return None
        self.undone.append(self.done.pop())
        return self.undone[-1].inverse()

    def redo(self) -> Edit | None:
        if not self.undone:
            return None
        self.done.append(self.undone.pop())
        return self.done[-1]
