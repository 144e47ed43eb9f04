"""The ground under the current image, for the parts of the window that speak of metres and places."""

from __future__ import annotations

import math

from PySide6.QtCore import QObject, Signal
from PySide6.QtGui import QGuiApplication

from labelstudio_lite.geometry.arrays import Floats
from labelstudio_lite.gui import widgets
from labelstudio_lite.gui.commands import Command
from labelstudio_lite.gui.jobs import Job
from labelstudio_lite.gui.session import Session
from labelstudio_lite.imagery.ground import Ground, ground_of
from labelstudio_lite.labels.edits import Edit, LayerChange
from labelstudio_lite.progress import Progress


class GroundWatch(QObject):
    """There is one to a session. It reads in the background, so that no picture waits for it."""

    changed = Signal()

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._session = session
        self.ground = Ground()
        self.size: tuple[int, int] | None = None
        """None if there is no picture to tell it."""
        self._job: Job | None = None
        self._pointer: Floats | None = None
        """Where it last was on the canvas, which it leaves on its way to a menu."""
        self._closed = False
        session.closing.connect(self._close)
        self._soon = widgets.later(self, self._read)
        session.image_changed.connect(self._forget)
        session.edited.connect(self._follow_edit)
        session.pointer_moved.connect(widgets.later(self, self._follow_pointer))
        session.canvas.menu_requested.connect(self._follow_pointer)

    @classmethod
    def of(cls, session: Session) -> GroundWatch:
        return session.findChild(cls) or cls(session)

    @property
    def about(self) -> str:
        """What stands before a figure in metres."""
        return "≈ " if self.ground.estimated else ""

    def commands(self) -> list[Command]:
        title = "Copy the coordinates under the pointer"
        return [Command("copy-place", title, self._copy, "Ctrl+Shift+C", "Edit", enabled=lambda: self.ground.place)]

    def place_at(self, point: Floats, *, plain: bool = False) -> str:
        """Latitude and longitude, or else the raster's own coordinates. `plain` suits a map's search field."""
        ground = self.ground
        if ground.surface and not ground.unplaced:
            lon, lat = ground.surface.lonlat(*point)
            return f"{lat:.7f}, {lon:.7f}" if plain else position_text(lon, lat, 7)
        if not ground.place:
            return ""
        x, y = point @ ground.place.matrix + ground.place.offset
        decimals = min(8, max(0, 1 - math.floor(math.log10(abs(ground.place.matrix).max()))))
        return f"{x:.{decimals}f}, {y:.{decimals}f}" if plain else f"x {x:.{decimals}f}, y {y:.{decimals}f}"

    def _copy(self) -> None:
        self._follow_pointer()
        text = self.place_at(self._session.canvas.view.centre if self._pointer is None else self._pointer, plain=True)
        QGuiApplication.clipboard().setText(text)
        self._session.say(f"Copied {text}")

    def _follow_pointer(self) -> None:
        if self.ground.place and (point := self._session.canvas.input.point) is not None:
            self._pointer = point

    def _follow_edit(self, edit: Edit | None) -> None:
        if edit is None or edit.touches(LayerChange):  # an import may state a resolution
            self._soon()

    def _close(self) -> None:
        self._closed = True

    def _forget(self) -> None:
        if self._job:
            self._job.cancel()
        self.ground, self._pointer = Ground(), None
        self._soon()

    def _read(self) -> None:
        project, image = self._session.project, self._session.image

        def read(_: Progress) -> tuple[Ground, tuple[int, int] | None]:
            return ground_of(record := project.record(image)), record.size

        if self._job:
            self._job.cancel()
        if image and not self._closed:
            self._job = self._session.jobs.start("", read, self._show)
        else:
            self._show((Ground(), None))

    def _show(self, found: tuple[Ground, tuple[int, int] | None]) -> None:
        self.ground, self.size = found
        self.changed.emit()


def position_text(lon: float, lat: float, decimals: int) -> str:
    return f"{abs(lat):.{decimals}f}° {'NS'[lat < 0]}, {abs(lon):.{decimals}f}° {'EW'[lon < 0]}"


def length_text(metres: float) -> str:
    if metres < 1:
        return f"{metres * 100:.3g} cm"
    return f"{_figure(metres)} m" if metres < 10_000 else f"{_figure(metres / 1000)} km"


def area_text(square_metres: float) -> str:
    return f"{_figure(square_metres)} m²" if square_metres < 1e6 else f"{_figure(square_metres / 1e6)} km²"


def _figure(value: float) -> str:
    """With at least three digits that count."""
    return f"{value:.3g}" if value < 1 else f"{value:,.{2 if value < 100 else 1 if value < 1000 else 0}f}"
