"""The toolbar's menu for how the picture and its shapes are shown. None of it changes what is stored."""

from dataclasses import replace
from functools import partial
from typing import Any

from PySide6.QtWidgets import QFormLayout, QMenu, QWidgetAction

from labelstudio_lite.gui import widgets
from labelstudio_lite.gui.actions.viewing import SWITCHES
from labelstudio_lite.gui.canvas.canvas import Canvas
from labelstudio_lite.gui.commands import Commands

SLIDERS = {"brightness": (-100, 100), "contrast": (-100, 100), "fill": (0, 100)}


class DisplayMenu(QMenu):
    def __init__(self, canvas: Canvas, commands: Commands) -> None:
        super().__init__(canvas.window())
        self._canvas, form = canvas, QFormLayout()
        self.sliders = {
            name: widgets.slider(*limits, getattr(canvas.scene.look, name), partial(self._set, name))
            for name, limits in SLIDERS.items()
        }
        for name, slider in self.sliders.items():
            slider.setMinimumWidth(160)
            form.addRow(name.capitalize(), slider)
        holder = QWidgetAction(self)
        holder.setDefaultWidget(widgets.holding(form))
        self.addAction(holder)
        self.addAction("Reset these", self._reset)
        self.addSeparator()
        self.addActions([commands.actions[name.replace("_", "-")] for name in SWITCHES])

    def _reset(self) -> None:
        for slider in self.sliders.values():
            slider.setValue(0)

    def _set(self, name: str, value: Any) -> None:
        self._canvas.set_look(replace(self._canvas.scene.look, **{name: value}))
