"""The `labelstudio-lite` command. Each subcommand is one module with a `run` function, imported only when used."""

import sys

from cyclopts import App

from labelstudio_lite import __version__
from labelstudio_lite.errors import Error

COMMANDS = {
    "demo": ("demo", "Open the window on a generated flight. Works offline."),
    "info": ("info", "Count a dataset's images and objects, and list likely mistakes."),
    "import": ("import_", "Bring labels or predictions into a project."),
    "export": ("export", "Write a project or dataset in another format."),
    "evaluate": ("evaluate", "Score predictions against ground truth."),
    "predict": ("predict", "Run a detector on pictures."),
    "train": ("train", "Train a detector on labelled pictures."),
    "doctor": ("doctor", "Check versions, Qt and the device, and run one real detection."),
}


def main(arguments: list[str] | None = None) -> int:
    app = App(name="labelstudio-lite", version=__version__, result_action="return_none")
    for name, (module, summary) in COMMANDS.items():
        app.command(f"labelstudio_lite.cli.{module}:run", name=name, help=summary)
    try:
        app(arguments)
    except (Error, OSError) as error:
        print(error, file=sys.stderr)
        return 1
    return 0
