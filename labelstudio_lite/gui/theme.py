"""A quiet dark or light look, and one family of icons."""

from functools import cache
from importlib.util import find_spec
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QFontDatabase, QGuiApplication, QIcon, QPalette
from PySide6.QtWidgets import QApplication

from labelstudio_lite import paths

DARK = {
    "window": "#23262b", "base": "#1b1d21", "raised": "#31353c", "line": "#3a3f47", "text": "#e3e6ea",
    "muted": "#969da8", "accent": "#3f8cff", "chosen": "#2a4470", "canvas": "#121316", "warning": "#4a3a17",
}  # fmt: skip
LIGHT = {
    "window": "#f3f4f6", "base": "#ffffff", "raised": "#e5e7eb", "line": "#d0d4da", "text": "#1d2127",
    "muted": "#646c78", "accent": "#1f6fe5", "chosen": "#d3e3fd", "canvas": "#c9ccd2", "warning": "#fdeebf",
}  # fmt: skip
colors = dict(DARK)
"""The theme in use."""
_icons: dict[str, QIcon] = {}

_STYLE = """
QToolBar {{ border: 0; border-bottom: 1px solid {line}; padding: 3px 6px; spacing: 2px; background: {window}; }}
QToolBar::separator {{ background: {line}; width: 1px; margin: 6px; }}
QToolButton {{ border: 0; border-radius: 5px; padding: 4px; }}
QToolButton:hover {{ background: {raised}; }}
QToolButton:checked, QToolButton:pressed {{ background: {chosen}; }}
QToolButton::menu-indicator {{ image: none; }}
QPushButton {{ background: {raised}; border: 1px solid {line}; border-radius: 5px; padding: 5px 12px; }}
QPushButton:hover, QPushButton:focus {{ border-color: {accent}; }}
QPushButton:checked, QPushButton:pressed {{ background: {chosen}; }}
QPushButton[primary="true"] {{ background: {accent}; border-color: {accent}; color: white; }}
QPushButton:disabled {{ background: {window}; border-color: {line}; color: {muted}; }}
QLineEdit {{ background: {base}; border: 1px solid {line}; border-radius: 4px; padding: 3px 4px; }}
QLineEdit:focus {{ border-color: {accent}; }}
QAbstractSpinBox QLineEdit, QComboBox QLineEdit, QAbstractItemView QLineEdit {{ border: 0; padding: 0; }}
QComboBox {{ background: {raised}; border: 1px solid {line}; border-radius: 4px; padding: 3px 6px; combobox-popup: 0; }}
QComboBox:focus {{ border-color: {accent}; }}
QComboBox:disabled {{ background: {window}; }}
QComboBox::drop-down {{ border: 0; width: 18px; }}
QComboBox::down-arrow {{ image: url("{arrow}"); width: 12px; }}
QCheckBox::indicator, QRadioButton::indicator {{
    width: 13px; height: 13px; background: {base}; border: 1px solid {muted}; border-radius: 3px; }}
QRadioButton::indicator {{ border-radius: 7px; }}
QCheckBox::indicator:checked, QRadioButton::indicator:checked {{
    background: {accent}; border-color: {accent}; image: url("{tick}"); }}
QCheckBox::indicator:disabled, QRadioButton::indicator:disabled {{ border-color: {line}; }}
QSlider::groove:horizontal {{ height: 4px; background: {line}; border-radius: 2px; }}
QSlider::handle:horizontal {{ width: 14px; margin: -5px 0; background: {accent}; border-radius: 7px; }}
QSlider::handle:disabled {{ background: {muted}; }}
QTreeView, QTableView, QListView {{ background: {base}; border: 1px solid {line}; border-radius: 4px; outline: 0;
    selection-background-color: {chosen}; selection-color: {text}; }}
QTreeView::item {{ padding: 3px 0; }}
QTreeView::item:selected {{ background: {chosen}; color: {text}; }}
QTabWidget::pane {{ border: 0; border-top: 1px solid {line}; }}
QTabBar::tab {{ padding: 7px 11px; color: {muted}; border: 0; border-bottom: 2px solid transparent; }}
QTabBar::tab:selected {{ color: {text}; border-bottom-color: {accent}; }}
QSplitter::handle {{ background: {line}; }}
QStatusBar {{ border-top: 1px solid {line}; }}
QStatusBar::item {{ border: 0; }}
QProgressBar {{ background: {raised}; border: 0; border-radius: 3px; max-height: 6px; }}
QProgressBar::chunk {{ background: {accent}; border-radius: 3px; }}
QScrollBar {{ background: transparent; border: 0; }}
QScrollBar:vertical {{ width: 10px; }}
QScrollBar:horizontal {{ height: 10px; }}
QScrollBar::handle {{ background: {line}; border-radius: 3px; margin: 2px; min-height: 24px; min-width: 6px; }}
QScrollBar::add-line, QScrollBar::sub-line {{ width: 0; height: 0; }}
QScrollBar::add-page, QScrollBar::sub-page {{ background: none; }}
BandsMenu, DisplayMenu {{ border: 1px solid {muted}; }}
QToolTip {{ background: {raised}; color: {text}; border: 1px solid {line}; padding: 4px; }}
QLabel[style="heading"] {{ font-weight: 600; }}
QLabel[style="muted"] {{ color: {muted}; }}
QLabel[style="title"] {{ font-size: 20pt; font-weight: 600; }}
#banner {{ background: {warning}; }}
#popup {{ background: {window}; border: 1px solid {line}; }}
"""


def apply(choice: str = "system") -> None:
    """`dark`, `light`, or `system`, which is dark where the system does not say."""
    app = QApplication.instance()
    assert isinstance(app, QApplication)
    system_light = QGuiApplication.styleHints().colorScheme() == Qt.ColorScheme.Light
    colors.update(LIGHT if choice == "light" or (choice == "system" and system_light) else DARK)
    palette, role = QPalette(QColor(colors["raised"]), QColor(colors["window"])), QPalette.ColorRole
    for name, roles in {
        "base": [role.Base],
        "window": [role.AlternateBase],
        "text": [role.Text, role.WindowText, role.ButtonText, role.ToolTipText, role.HighlightedText],
        "muted": [role.PlaceholderText],
        "chosen": [role.Highlight],
        "accent": [role.Link, role.Accent],
    }.items():
        for each in roles:
            palette.setColor(each, QColor(colors[name]))
    for each in (role.Text, role.WindowText, role.ButtonText):
        palette.setColor(QPalette.ColorGroup.Disabled, each, QColor(colors["muted"]).darker(125 if is_dark() else 70))
    if not app.styleSheet():
        app.setStyle("Fusion")
    app.setPalette(palette)
    for used in _icons.values():
        used.pixmap(1)  # each keeps its last pixmap, in the old colour, until another size is asked for
    marks = {name: paths.resource(f"{name}.svg").as_posix() for name in ("arrow", "tick")}
    if (style := _STYLE.format(**colors, **marks)) != app.styleSheet():
        app.setStyleSheet(style)


def is_dark() -> bool:
    return colors == DARK


def icon(name: str) -> QIcon:
    """A Material Design icon by name. It takes the colour of the theme's text."""
    _load_icon_font()
    if name and name not in _icons:
        _icons[name] = QIcon.fromTheme(name)
    return _icons[name] if name else QIcon()


@cache
def _load_icon_font() -> None:
    """Qt draws icons from a font by itself. Importing QtAwesome, which brings the font, would slow the start."""
    spec = find_spec("qtawesome")
    assert spec and spec.origin
    font = next(Path(spec.origin).parent.glob("fonts/materialdesignicons6*.ttf"))
    QIcon.setThemeName(QFontDatabase.applicationFontFamilies(QFontDatabase.addApplicationFont(str(font)))[0])
