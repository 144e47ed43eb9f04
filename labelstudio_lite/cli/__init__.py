"""The `labelstudio-lite` command. Each subcommand is one module with a `run` function, imported only when used."""

import io
import os
import sys
from pathlib import Path

from labelstudio_lite import __version__, failures
from labelstudio_lite.errors import InputError

COMMANDS = {
    "demo": ("demo", "Open the window on a generated flight. Works offline."),
    "frames": ("frames", "Take frames from video, by interval or when the view has moved."),
    "carry": ("carry", "Suggest the previous picture's labels on this one, moved with the camera."),
    "bands": ("bands", "Show or choose the bands of thermal and multispectral pictures."),
    "info": ("info", "Count a dataset's images and objects, and list likely mistakes."),
    "import": ("import_", "Bring labels or predictions into a project."),
    "export": ("export", "Write a project or dataset in another format."),
    "evaluate": ("evaluate", "Score predictions against ground truth."),
    "predict": ("predict", "Run a detector on pictures."),
    "tighten": ("tighten", "Turn upright boxes into rotated boxes or polygons that fit their objects."),
    "train": ("train", "Train a detector on labelled pictures."),
    "gpu": ("gpu", "Let models use an NVIDIA card, or go back."),
    "doctor": ("doctor", "Check versions, Qt and the device, and run one real detection."),
}


def main(arguments: list[str] | None = None) -> int:
    arguments = sys.argv[1:] if arguments is None else arguments
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")  # numpy's idle threads would spin through our start-up
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a Windows pipe cannot carry every class name
    try:
        with failures.caught(_tell):
            # The window is not kept waiting for the argument parser to load.
            if len(arguments) < 2 and not any(word in COMMANDS or word.startswith("-") for word in arguments):
                window(*map(Path, arguments))
            else:
                _parse_and_run(arguments)
    except BrokenPipeError:  # the reader, such as `head`, has seen enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except Exception as error:
        _tell(failures.told(error))
        return 1
    except KeyboardInterrupt:
        return 130
    return 0


def window(path: Path | None = None, /) -> None:
    """Label drone imagery and inspect a detector's predictions.

    Without a command, the window opens.

    Parameters
    ----------
    path
        A folder of pictures, a picture, a video, a project or a dataset. By default, the last project.
    """
    if path and not path.exists():
        raise InputError(path, "there is no such file, folder or command; see labelstudio-lite --help")
    from labelstudio_lite.gui import app

    app.run(path)


def _tell(error: Exception) -> None:
    details = f" Details are in {failures.log_file()}" if isinstance(error, failures.Unexpected) else ""
    print(f"{error}{details}", file=sys.stderr)


def _parse_and_run(arguments: list[str]) -> None:
    from cyclopts import App

    app = App(name="labelstudio-lite", version=__version__, default_command=window, result_action="return_none")
    for name, (module, summary) in COMMANDS.items():
        app.command(f"labelstudio_lite.cli.{module}:run", name=name, help=summary)
    app(arguments, exit_on_error=True)
