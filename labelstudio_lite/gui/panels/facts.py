"""What is known of the picture: its size, and its georeference or how the camera stood."""

from collections.abc import Iterator

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QSizePolicy, QWidget

from labelstudio_lite.gui import widgets
from labelstudio_lite.gui.ground import GroundWatch, length_text, position_text
from labelstudio_lite.gui.session import Session
from labelstudio_lite.imagery.camera import Camera
from labelstudio_lite.imagery.ground import Ground


class PictureFacts(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._watch = GroundWatch.of(session)
        self.text = widgets.label("", "muted", wrap=True)
        self.text.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.text.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)  # a long word widens nothing
        self.setLayout(widgets.column(widgets.label("Picture", "heading"), self.text))
        self._watch.changed.connect(self._refresh)
        self._refresh()

    def _refresh(self) -> None:
        ground, size = self._watch.ground, self._watch.size
        self.text.setText("\n".join(_facts(ground, size)) if size else "")
        assumed = f"The estimate assumes that {ground.camera.caveat}." if ground.camera and ground.estimated else ""
        self.setToolTip(assumed and widgets.tooltip(assumed))


def _facts(ground: Ground, size: tuple[int, int]) -> Iterator[str]:
    steps = ""
    if sides := ground.steps:
        steps = " × ".join(map(length_text, sides if max(sides) > 1.01 * min(sides) else [sum(sides) / 2]))
    yield f"{size[0]:,} × {size[1]:,} px" + (f" · {'≈ ' * ground.estimated}{steps}/px" if steps else "")
    if ground.place and ground.place.name:
        yield ground.place.name[:120]
    if ground.lack:
        yield f"No longitude and latitude: {ground.lack}."
    if camera := ground.camera:
        yield from _camera_facts(camera)
        if ground.estimated:
            yield "Metres are an estimate, for level ground."
        elif not steps:
            yield f"No metres: {camera.caveat}."


def _camera_facts(camera: Camera) -> Iterator[str]:
    if camera.position:
        yield f"GPS {position_text(*camera.position, 6)}"
    if camera.height is not None:
        yield f"{abs(camera.height):,.1f} m {'below' if camera.height < 0 else 'above'} take-off"
    elif camera.altitude is not None:
        yield f"{camera.altitude:,.0f} m above the sea"
    if camera.pitch is None:
        return
    if abs(camera.pitch + 90) <= 0.5:
        yield "Camera straight down"
    elif camera.pitch:
        yield f"Camera {abs(camera.pitch):.0f}° {'below' if camera.pitch < 0 else 'above'} the horizon"
    else:
        yield "Camera level, or its angle not recorded"
