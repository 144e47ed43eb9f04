"""Commands that change what is seen, and help."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtCore import QUrl
from PySide6.QtGui import QDesktopServices

from labelstudio_lite import __version__, failures
from labelstudio_lite.gui.canvas.input import ZOOM_STEP
from labelstudio_lite.gui.commands import Command, always
from labelstudio_lite.gui.keys import KeysDialog
from labelstudio_lite.gui.picker import Entry, Picker

if TYPE_CHECKING:
    from labelstudio_lite.gui.session import Session
    from labelstudio_lite.gui.window import Window

SWITCHES = {"names": "Names", "by_instance": "Colour by instance", "crosshair": "Crosshair", "minimap": "Minimap"}
THEMES = {"system": "Theme: follow the system", "dark": "Theme: dark", "light": "Theme: light"}
ABOUT = f"Label Studio Lite {__version__}, MIT licence"


def show_log(session: Session) -> None:
    """Its path is told too, since a desktop may have nothing to open it with."""
    if (log := failures.log_file()).exists():
        QDesktopServices.openUrl(QUrl.fromLocalFile(log))
        session.warn(f"The error log is {log}")
    else:
        session.say(f"Nothing has gone wrong so far. The log would be {log}")


def commands(window: Window) -> list[Command]:
    canvas, session = window.canvas, window.session

    def is_on(name: str) -> bool:
        return bool(getattr(canvas.scene.look, name))

    def switch(name: str) -> None:
        canvas.set_look(replace(canvas.scene.look, **{name: not is_on(name)}))

    def peek() -> None:
        canvas.setFocus()  # the canvas must see the key go up
        canvas.peek(not canvas.peeking)

    def theme(name: str) -> Command:
        def chosen() -> bool:
            return session.settings.get("theme", "system") == name

        return Command(
            f"theme-{name}", THEMES[name], partial(window.set_theme, name), "", "View:theme", "", always, chosen
        )

    def palette() -> None:
        known = window.commands
        entries = [
            Entry(command.title, partial(known.run, id), known.key_text(id), known.actions[id].icon())
            for id, command in known.all.items()
            if known.is_enabled(id) and id != "palette"
        ]
        Picker(window, "Type a command", entries).show()

    return [
        Command("fit", "Fit", canvas.fit, "Ctrl+F", "View", "fit-to-screen-outline"),
        Command("actual-size", "Actual pixels", lambda: canvas.zoom_by(1 / canvas.view.zoom), "Ctrl+0", "View"),
        Command("zoom-in", "Zoom in", partial(canvas.zoom_by, ZOOM_STEP), "+", "View", repeats=True),
        Command("zoom-out", "Zoom out", partial(canvas.zoom_by, 1 / ZOOM_STEP), "-", "View", repeats=True),
        Command("peek", "Hide shapes while held", peek, "H", "View:look"),
        *(
            Command(name.replace("_", "-"), title, partial(switch, name), "", "View:look", checked=partial(is_on, name))
            for name, title in SWITCHES.items()
        ),
        Command("panels", "Side panels", window.toggle_panels, "F9", "View:window", checked=window.panels_shown),
        *map(theme, THEMES),
        Command("palette", "Find a command…", palette, "Ctrl+K", "Help", "magnify", always),
        Command("keys", "Keys…", lambda: KeysDialog(window, window.commands).show(), "F1", "Help", enabled=always),
        Command("log", "Show the error log", partial(show_log, session), menu="Help:last", enabled=always),
        Command("about", "About", lambda: session.say(ABOUT), menu="Help:last", enabled=always),
    ]
