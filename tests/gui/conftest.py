import threading

import pytest
from PySide6.QtCore import QEvent, QPoint, QPointF, Qt
from PySide6.QtGui import QKeySequence, QMouseEvent, QWheelEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QAbstractButton, QApplication

from labelstudio_lite.gui.window import Window
from labelstudio_lite.labels.layers import LABELS

LEFT, NO_BUTTON, NO_KEYS = Qt.MouseButton.LeftButton, Qt.MouseButton.NoButton, Qt.KeyboardModifier.NoModifier


class User:
    """Works the real window with mouse and key events. Places are in image coordinates."""

    def __init__(self, qtbot):
        self.qtbot, self.window = qtbot, Window()
        self.session, self.canvas = self.window.session, self.window.canvas
        self.window.add_panels()
        self.window.showNormal()
        self.window.resize(1366, 768)
        self.window.activateWindow()
        qtbot.waitActive(self.window).__enter__()

    @property
    def project(self):
        return self.session.project

    @property
    def warning(self):
        return self.window.banner.text.text() if self.window.banner.isVisible() else ""

    def shapes(self, layer=LABELS):
        return self.project.shapes(self.session.image, layer)

    def open(self, path):
        self.window.files.open(path)
        self.settle()
        return self

    def settle(self, timeout=60_000):
        """Until background jobs have ended, the panels have caught up and the canvas is sharp."""
        self.qtbot.waitUntil(lambda: not self.session.jobs.running, timeout=timeout)
        self.qtbot.wait(60)
        self.qtbot.waitUntil(lambda: not self.canvas.isVisible() or self.canvas.tiles.is_sharp(self.canvas.view))

    def mouse(self, kind, point, button=NO_BUTTON, held=NO_BUTTON, keys=NO_KEYS):
        at = QPointF(*self.canvas.view.to_widget(point))
        event = QMouseEvent(QEvent.Type[kind], at, self.canvas.mapToGlobal(at), button, held, keys)
        QApplication.sendEvent(self.canvas, event)
        QApplication.processEvents()

    def move(self, point, keys=NO_KEYS, held=NO_BUTTON):
        self.mouse("MouseMove", point, held=held, keys=keys)

    def press(self, point, keys=NO_KEYS, button=LEFT):
        self.move(point, keys)
        self.mouse("MouseButtonPress", point, button, button, keys)

    def release(self, point, keys=NO_KEYS, button=LEFT):
        self.mouse("MouseButtonRelease", point, button, keys=keys)

    def click(self, *points, keys=NO_KEYS):
        for point in points:
            self.press(point, keys)
            self.release(point, keys)

    def drag(self, start, *points, keys=NO_KEYS):
        self.press(start, keys)
        for point in points:
            self.move(point, keys, LEFT)
        self.release(points[-1], keys)

    def wheel(self, point, notches, keys=NO_KEYS):
        at, phase = QPointF(*self.canvas.view.to_widget(point)), Qt.ScrollPhase.NoScrollPhase
        event = QWheelEvent(at, at, QPoint(), QPoint(0, 120 * notches), NO_BUTTON, keys, phase, False)
        QApplication.sendEvent(self.canvas, event)

    def keys(self, *sequences):
        for sequence in sequences:
            QTest.keySequence(QApplication.focusWidget() or self.canvas, QKeySequence(sequence))
            QApplication.processEvents()

    def type_in_popup(self, text):
        field = QApplication.activePopupWidget().field
        field.setText(text)
        QTest.keyClick(field, Qt.Key.Key_Return)
        self.window.activateWindow()
        self.canvas.setFocus()
        QApplication.processEvents()

    def push(self, button):
        assert button.isEnabled()
        QTest.mouseClick(button, LEFT)

    def push_text(self, parent, text):
        def shown():
            return [
                button
                for button in parent.findChildren(QAbstractButton)
                if button.text() == text and button.isVisible()
            ]

        self.qtbot.waitUntil(lambda: bool(shown()))  # panels follow a change a moment later
        self.push(shown()[0])

    def quit(self):
        if self.window:
            assert self.window.close()
            self.window.deleteLater()
            QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
            self.window = None


@pytest.fixture
def start(qtbot):
    """Starts a window. After the test, no thread of it may be left."""
    before, users = set(threading.enumerate()), []

    def start():
        users.append(User(qtbot))
        return users[-1]

    yield start
    for user in users:
        user.quit()
    qtbot.waitUntil(lambda: set(threading.enumerate()) <= before)


@pytest.fixture
def user(start, folder):
    return start().open(folder)
