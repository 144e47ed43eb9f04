import subprocess
import sys
import textwrap

import filelock
import pytest

from labelstudio_lite.errors import Cancelled, Error, InputError
from labelstudio_lite.labels import ImageRecord
from labelstudio_lite.models import running
from labelstudio_lite.models.errors import OutOfMemory, Unavailable
from labelstudio_lite.models.worker.client import Worker

JOBS = """
    import os, time
    from labelstudio_lite.labels import Shapes
    from labelstudio_lite.models.errors import OutOfMemory

    def holding(file, progress):
        import filelock
        with filelock.FileLock(file):
            yield
            time.sleep(60)

    def noisy(progress):
        print("a stray line", flush=True)
        os.write(1, b"\\x80 and one from C")
        yield os.read(0, 10)

    def slow(polite, progress):
        while True:
            progress(1, 2, "busy")
            time.sleep(0.01 if polite else 60)
        yield

    def fails(progress):
        yield 1 / 0

    def detect(images, progress, **_):
        progress(0, 1, "")
        for file in (image.file for image in images):
            if file.stem == "fatal" or (file.stem == "once" and not file.exists()):
                file.touch()
                os._exit(3)
            if file.stem == "huge":
                raise OutOfMemory.on("CUDA")
            yield (8, 8), Shapes.boxes([0, 0, 4, 4], "car", score=1), float("inf")
"""


@pytest.fixture
def fake(tmp_path, monkeypatch):
    """A real worker process with jobs that need no torch."""
    (tmp_path / "fake.py").write_text(textwrap.dedent(JOBS))
    (tmp_path / "sitecustomize.py").write_text("print('noise at start-up', end='', flush=True)")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    with Worker() as worker:
        yield worker


def cancel_when_busy(done, total, text):
    if text == "busy":
        raise Cancelled


def test_stray_output_and_input_do_not_reach_the_pipe(fake):
    assert list(fake.run("fake:noisy")) == list(fake.run("fake:noisy")) == [b""]


@pytest.mark.parametrize("polite", [True, False])
def test_cancel_stops_a_job_and_keeps_the_process_if_it_can(fake, polite):
    with pytest.raises(Cancelled):
        list(fake.run("fake:slow", cancel_when_busy, polite=polite))
    assert (fake.pid is not None) == polite
    assert list(fake.run("fake:noisy")) == [b""]


def test_an_unforeseen_failure_is_one_line(fake):
    with pytest.raises(Error, match=r"^The model failed: ZeroDivisionError"):
        list(fake.run("fake:fails"))


def test_a_worker_that_dies_is_restarted_and_the_picture_is_named(fake, tmp_path, monkeypatch):
    monkeypatch.setattr(running, "JOBS", "fake")

    def run(*names):
        images = [ImageRecord(name, file=tmp_path / name) for name in names]
        return running.detect_images(fake, running.Recipe(), images)

    found = list(run("a", "fatal", "b", "once", "c"))
    assert [each.image.name for each in found if each.shapes is not None] == ["a", "b", "once", "c"]
    assert "fatal: the model process ended unexpectedly (exit code 3" in found[1].note
    assert "once: the model process ended here" in found[3].note
    with pytest.raises(InputError, match="as it did on the pictures before"):
        list(run(*["fatal"] * 50))
    with pytest.raises(OutOfMemory, match="CPU"):
        list(run("huge"))


def test_a_broken_torch_is_explained(fake, tmp_path):
    (tmp_path / "torch.py").write_text("raise OSError('c10.dll is missing')")
    with pytest.raises(Unavailable, match=r"c10\.dll is missing.*pip install"):
        running.machine(fake)


def test_a_missing_python_is_named(tmp_path):
    with pytest.raises(Unavailable, match="elsewhere"):
        running.machine(Worker(tmp_path / "elsewhere"))


def test_no_worker_outlives_a_parent_that_is_killed(fake, tmp_path):
    code = """
        import sys
        from labelstudio_lite.models.worker.client import Worker
        for _ in Worker().run("fake:holding", file=sys.argv[1]):
            print(flush=True)
    """
    lock = filelock.FileLock(tmp_path / "lock")
    command = [sys.executable, "-c", textwrap.dedent(code), lock.lock_file]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as parent:
        parent.stdout.readline()
        with pytest.raises(filelock.Timeout):
            lock.acquire(blocking=False)
        parent.kill()
    with lock.acquire(timeout=10):  # the system frees it when the worker ends
        assert lock.is_locked
