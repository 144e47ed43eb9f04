"""Options and output that several commands share."""

import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import msgspec
from cyclopts import Parameter

from labelstudio_lite.errors import Error
from labelstudio_lite.progress import Progress, silent

Switch = Annotated[bool, Parameter(negative=())]
FromOption = Annotated[str | None, Parameter(name="--from", help="The format, where the content does not settle it.")]
ImagesOption = Annotated[Path | None, Parameter(help="The folder that holds the pictures.")]
SourceArgument = Annotated[Path, Parameter(help="A project, or labels in any format: a file or a folder.")]
LayerOption = Annotated[str | None, Parameter(help="In a project, the layer.")]
JsonOption = Annotated[Switch, Parameter(help="Print one JSON object.")]
UnfinishedOption = Annotated[Switch, Parameter(help="In a project, include images that are not marked done.")]
SkipBadOption = Annotated[Switch, Parameter(help="Skip rows that cannot be read, and say which.")]
MapOption = Annotated[tuple[str, ...], Parameter(name="--map", negative=(), show_default=False)]


def class_map(pairs: Iterable[str], form: str) -> dict[str, str]:
    """What `--map` was given. `form` is how the command's help writes a pair."""
    names = {}
    for pair in pairs:
        old, _, new = map(str.strip, pair.partition("="))
        if not (old and new):
            raise Error(f"--map takes {form}, such as --map auto=car, not {pair}.")
        names[old] = new
    return names


def print_json(value: object) -> None:
    sys.stdout.buffer.write(msgspec.json.encode(value) + b"\n")


def print_notes(notes: Iterable[str]) -> None:
    for note in notes:
        print(note, file=sys.stderr)


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """The first column is text, the others are figures."""
    from rich import box
    from rich.console import Console
    from rich.table import Column, Table

    figures = (Column(title, justify="right", no_wrap=True) for title in header[1:])
    table = Table(Column(header[0], overflow="fold"), *figures, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for row in rows:
        table.add_row(*map(str, row))
    Console(markup=False, emoji=False, highlight=False, width=None if sys.stdout.isatty() else 1000).print(table)


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """A bar with the time left, on standard error if that is a terminal."""
    if not sys.stderr.isatty():
        yield silent
        return
    from rich import progress
    from rich.console import Console

    text = progress.TextColumn("{task.description}", markup=False)
    columns = (text, progress.BarColumn(), progress.TaskProgressColumn(), progress.TimeRemainingColumn())
    with progress.Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task("", total=None)
        yield lambda done, total, what: bar.update(task, completed=done, total=total or None, description=what)
