"""An exception that nobody foresaw is told plainly, goes to the log, and costs no work."""

import threading

import pytest
from PySide6.QtCore import QTimer
from PySide6.QtGui import QDesktopServices
from PySide6.QtWidgets import QPushButton

from labelstudio_lite import failures
from labelstudio_lite.cli import main
from labelstudio_lite.editing.tools import SelectTool
from labelstudio_lite.models.worker.client import Worker
from labelstudio_lite.workflows.doctor import doctor

pytestmark = pytest.mark.qt_no_exception_capture


def blunder(*_, **__):
    raise ZeroDivisionError("<b>two</b>\nlines")


def on_the_windows_thread(user, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(SelectTool, "move", blunder)
        for x in range(400, 420):
            QTimer.singleShot(0, lambda x=x: user.move((x, 400)))  # from the event loop, as a real mouse's events come
        user.qtbot.waitUntil(lambda: bool(user.warning))
        user.settle()


def in_a_job(user, monkeypatch):
    user.session.jobs.start("Working", blunder)


def in_a_plain_thread(user, monkeypatch):
    threading.Thread(target=blunder).start()


def in_the_model_worker(user, monkeypatch):
    def work(progress):
        with Worker() as worker:
            list(worker.run("blunders:blunder", progress))

    folder = user.project.folder.parent
    (folder / "blunders.py").write_text("def blunder(progress):\n    yield 1 / 0\n")
    monkeypatch.setenv("PYTHONPATH", str(folder))
    user.session.jobs.start("Pre-labelling", work)


@pytest.mark.parametrize("fail", [on_the_windows_thread, in_a_job, in_a_plain_thread, in_the_model_worker])
def test_a_failure_is_shown_and_logged_once_and_work_goes_on(user, start, folder, monkeypatch, fail):
    opened = []
    monkeypatch.setattr(QDesktopServices, "openUrl", lambda url: opened.append(url.toLocalFile()))
    user.keys("R")
    user.drag((10, 10), (90, 70))
    user.keys("S")
    with user.window.catching_failures():
        fail(user, monkeypatch)
        user.qtbot.waitUntil(lambda: "ZeroDivisionError" in user.warning, timeout=30_000)
    assert user.warning.endswith("Your edits are kept.")
    assert "\n" not in user.warning
    assert failures.log_file().read_text("utf-8").count(", in blunder") == 1
    user.settle()
    user.push_text(user.window.banner, "Show the log")
    user.window.commands.run("log")
    assert opened == [failures.log_file().as_posix()] * 2
    user.keys("R")
    user.drag((110, 10), (190, 70))
    user.quit()
    assert len(start().open(folder).shapes()) == 2


def test_a_jobs_own_answer_to_a_failure_gets_the_button_too(user):
    user.session.jobs.start("Working", blunder, failed=lambda error: user.session.warn(f"Not done. {error}"))
    user.settle()
    assert user.warning == "Not done. Something went wrong (ZeroDivisionError: <b>two</b> lines)."
    assert "Show the log" in [button.text() for button in user.window.banner.findChildren(QPushButton)]


def test_a_failure_after_cancel_is_still_logged(user):
    cancelled = threading.Event()
    user.session.jobs.start("Working", lambda _: (cancelled.wait(), blunder())).cancel()
    cancelled.set()
    user.settle()
    assert (user.warning, failures.log_file().exists()) == ("", True)


def test_a_command_gives_one_line_with_the_logs_path(folder, monkeypatch, capsys):
    monkeypatch.setattr("labelstudio_lite.gui.app.run", blunder)
    assert main([str(folder)]) == 1
    told = "Something went wrong (ZeroDivisionError: <b>two</b> lines)."
    assert capsys.readouterr().err == f"{told} Details are in {failures.log_file()}\n"
    assert ", in blunder" in failures.log_file().read_text("utf-8")
    assert next(check.text for check in doctor() if check.name == "Error log") == str(failures.log_file())


def test_a_log_that_cannot_be_written_is_printed(capsys):
    failures.log_file().mkdir(parents=True)
    with pytest.raises(ZeroDivisionError) as raised:
        blunder()
    assert isinstance(failures.told(raised.value), failures.Unexpected)
    assert ", in blunder" in capsys.readouterr().err
