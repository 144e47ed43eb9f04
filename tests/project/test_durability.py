"""Nothing is ever lost."""

import multiprocessing
import os
import random
import shutil
import sqlite3
import subprocess
import sys
import time
from contextlib import closing

import pytest

from labelstudio_lite import InputError, Shapes, export, load
from labelstudio_lite.labels.edits import ShapeChange
from labelstudio_lite.labels.layers import LABELS
from labelstudio_lite.store import backups, schema
from labelstudio_lite.workflows.project import plans
from labelstudio_lite.workflows.project.opening import open_project

# Each edit adds two shapes, so half an edit would show. A child is forked for every line read, to save 100 starts.
EDITOR = """
import itertools, os, sys, time
from labelstudio_lite import Shapes
from labelstudio_lite.labels.edits import ShapeChange
from labelstudio_lite.labels.layers import new_ids
from labelstudio_lite.workflows.project import plans
from labelstudio_lite.workflows.project.opening import open_project

def edit(label):
    project = open_project(sys.argv[1])
    os.write(1, b"%d\\n" % os.getpid())
    for number in itertools.count():
        pair = Shapes.boxes([[number, 0, number + 1, 1]] * 2, label, id=new_ids(2))
        project.apply(plans.change_shapes(project, "Draw", [ShapeChange(1, "a.png", Shapes.empty(), pair)]))
        os.write(1, b"%f\\n" % time.monotonic())
        time.sleep(0.004)

if sys.argv[2:]:
    edit(sys.argv[2])
open_project(sys.argv[1]).record("a.png")
for line in sys.stdin:
    if not (child := os.fork()):
        edit(line.strip())
    os.waitpid(child, 0)
    os.write(1, b"dead\\n")
"""


def lefts(folder, image="a.png"):
    with open_project(folder) as project:
        return sorted(project.shapes(image).bounds[:, 0].tolist())


def wait_for(condition):
    deadline = time.monotonic() + 10
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_a_killed_editor_leaves_a_whole_project_and_no_lock(folder, draw):
    with subprocess.Popen([sys.executable, "-c", EDITOR, str(folder), "car"], stdout=subprocess.PIPE) as editor:
        wait_for(lambda: editor.stdout.readline() and len(lefts(folder)) > 10)
        editor.kill()
    stored = lefts(folder)
    assert stored == [index // 2 for index in range(len(stored) + len(stored) % 2)]
    with open_project(folder) as project:
        draw(project)
    assert len(lefts(folder)) == len(stored) + 1


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="the editor is forked")
def test_100_kills_lose_no_edit_older_than_100_ms(folder):
    """Every kill must leave a whole project. A busy machine can stall any thread, so a late one restarts the count."""
    chance, expected, on_time = random.Random(0), 0, 0
    command = [sys.executable, "-c", EDITOR, str(folder)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, bufsize=1) as editor:
        for kill in range(400):
            print(f"kill {kill}", file=editor.stdin)
            child = int(editor.stdout.readline())
            times = [editor.stdout.readline()] if kill % 10 else []  # some kills come before the first edit
            time.sleep(chance.uniform(0, 0.2))
            killed = time.monotonic()
            os.kill(child, 9)
            times += iter(editor.stdout.readline, "dead\n")
            with open_project(folder) as project:
                shapes = project.shapes("a.png")
            stored = shapes[shapes.label == f"kill {kill}"].bounds[:, 0].tolist()
            assert stored == [index // 2 for index in range(len(stored) + len(stored) % 2)]
            expected += len(stored)
            assert len(shapes) == expected
            on_time = on_time + 1 if len(stored) >= 2 * sum(float(line) < killed - 0.1 for line in times) else 0
            if on_time == 100:
                break
    assert (on_time, expected > 500) == (100, True)


def test_a_full_disk_shows_keeps_the_edits_and_recovers(folder, draw, monkeypatch):
    connect = schema.connect

    def full(file):
        disk = connect(file)
        disk.execute("PRAGMA max_page_count = 1")  # SQLite then fails to grow, exactly as on a full disk
        return disk

    with open_project(folder) as project:
        draw(project)
        project.store.flush()
        monkeypatch.setattr(schema, "connect", full)
        for left in range(1, 200):
            draw(project, left=left)
        wait_for(lambda: project.store.fault)
        assert "full" in str(project.store.fault)
        assert len(project.shapes("a.png")) == 200
        with pytest.raises(InputError, match="cannot be written"):
            project.close()
        monkeypatch.setattr(schema, "connect", connect)
    assert lefts(folder) == list(range(200))


def test_after_the_folder_vanishes_the_edits_can_go_elsewhere(folder, tmp_path, draw):
    with open_project(folder) as project:
        draw(project)
        project.store.flush()
        away = folder.rename(tmp_path / "away")
        draw(project, left=1)
        wait_for(lambda: project.store.fault)
        assert "its folder is gone" in str(project.store.fault)
        project.store.move_to(tmp_path / "rescued.lslite")
        draw(project, left=2)
    assert lefts(tmp_path / "rescued.lslite") == [0, 1, 2]
    away.rename(folder)
    assert lefts(folder) == [0, 1, 2]


def test_two_processes_that_start_one_project_keep_all_edits(folder):
    code = """
import sys
from labelstudio_lite import Dataset, ImageRecord, Shapes, import_labels
from labelstudio_lite.workflows.project.opening import open_project
with open_project(sys.argv[1]) as project:
    print(flush=True), input()
    for left in range(int(sys.argv[2]), 60, 2):
        shape = Shapes.boxes([left, 0, left + 0.5, 1], "class " + sys.argv[2])
        import_labels(project, Dataset.from_images([(ImageRecord("a.png"), shape)]))
"""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    editors = [subprocess.Popen([sys.executable, "-c", code, str(folder), number], **pipes) for number in "01"]
    for editor in editors:
        editor.stdout.readline()
    for editor in editors:
        editor.stdin.write(b"\n")
        editor.stdin.flush()
    for editor in editors:
        editor.communicate()
        assert editor.returncode == 0
    assert lefts(folder) == list(range(60))
    assert sorted(load(folder).class_names) == ["class 0", "class 1"]


def test_when_two_editors_change_one_shape_both_versions_survive(folder, draw):
    with open_project(folder) as project:
        shape = draw(project)
    with open_project(folder) as first, open_project(folder) as second:
        for project, left in ((first, 20), (second, 40)):
            change = ShapeChange(LABELS, "a.png", shape, shape.transformed(offset=(left, 0)))
            project.apply(plans.change_shapes(project, "Move", [change]))
            project.store.flush()
        wait_for(lambda: first.store.outdated)
        first.reload()
        assert len(first.shapes("a.png")) == 2
    assert lefts(folder) == [20, 40]


def test_a_moved_folder_opens_and_a_missing_image_keeps_its_labels(folder, tmp_path, draw):
    with open_project(folder) as project:
        draw(project, "b.png", 5)
    moved = folder.rename(tmp_path / "moved")
    (moved / "b.png").unlink()
    with open_project(moved) as project:
        assert project.images == ["a.png", "b.png", "c.png"]
        assert project.record("b.png").size == (800, 600)
    assert lefts(moved, "b.png") == [5]
    export(moved, tmp_path / "out.json", "coco")
    assert len(load(tmp_path / "out.json").shapes) == 1


def sql(statement):
    def damage(file):
        with closing(sqlite3.connect(file)) as database, database:
            database.execute(statement)

    return damage


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda file: file.write_bytes(b""), "not a Label Studio Lite project"),
        (lambda file: file.write_bytes(b"plain text" * 500), "damaged"),
        (lambda file: file.write_bytes(file.read_bytes()[:9000]), "damaged"),
        (lambda file: file.write_bytes(file.read_bytes()[:-4096] + b"\xff" * 4096), "damaged"),
        (sql("PRAGMA user_version = 99"), "newer"),
        (sql("DROP TABLE shapes"), "damaged"),
        (sql("UPDATE shapes SET corners = x'00'"), "damaged"),
    ],
)
def test_a_damaged_or_newer_project_is_refused_and_left_alone(folder, draw, damage, message):
    with open_project(folder) as project:
        draw(project)
    damage(file := folder / "project.lslite")
    content = file.read_bytes()
    with pytest.raises(InputError, match=rf"project\.lslite.*{message}"):
        load(folder)
    assert file.read_bytes() == content


def test_backups_rotate(folder, draw):
    for left in range(backups.KEPT + 2):
        with open_project(folder) as project:
            draw(project, left=left)
    file = folder / "project.lslite"
    kept = backups.list_backups(file)
    assert len(kept) == backups.KEPT
    assert len({backup.read_bytes() for backup in kept}) == backups.KEPT
    shutil.copy(kept[0], file)
    assert len(lefts(folder)) == backups.KEPT + 2


def test_opening_writes_nothing_and_a_read_only_folder_is_stored_elsewhere(folder, draw, monkeypatch):
    def refuse(_):
        raise PermissionError

    open_project(folder).close()
    monkeypatch.setattr("pathlib.Path.touch", refuse)
    with open_project(folder) as project:
        draw(project)
    assert sorted(file.name for file in folder.iterdir()) == ["a.png", "b.png", "c.png"]
    assert lefts(folder) == [0]


def test_a_deleted_last_shape_stays_deleted(folder, draw):
    with open_project(folder) as project:
        change = ShapeChange(LABELS, "a.png", draw(project), Shapes.empty())
        project.apply(plans.change_shapes(project, "Delete", [change]))
    with open_project(folder) as project:
        assert not len(project.shapes("a.png"))
        assert list(project.statuses()) == ["a.png"]
