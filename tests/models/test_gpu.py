"""Enable GPU, with the real uv and real workers, on tiny wheels."""

import json
import subprocess
import sys
import tomllib
from collections import defaultdict
from functools import partial
from pathlib import Path

import pytest

import labelstudio_lite as lsl
from labelstudio_lite import cli
from labelstudio_lite.models import running
from labelstudio_lite.models.gpu import card, environment, install
from labelstudio_lite.models.worker.client import PYTHON_VARIABLE, Worker
from labelstudio_lite.workflows import gpu, self_test
from labelstudio_lite.workflows.doctor import doctor
from tests.models import fake_gpu

OWN, FIRST, SECOND = "2.14.1+cpu", "2.14.0+cu130", "2.13.0+cu126"
NO_KERNEL = "raise RuntimeError('CUDA error: no kernel image is available\\nAdvice')"


@pytest.fixture(autouse=True)
def wheels(tmp_path, monkeypatch):
    monkeypatch.setattr("platformdirs.user_data_path", lambda *_, **__: tmp_path / "Zoë 飛行, 100%")
    monkeypatch.delenv(PYTHON_VARIABLE, raising=False)
    monkeypatch.setenv("UV_OFFLINE", "1")
    fake_gpu.plug_in(monkeypatch)
    fake_gpu.own_torch(tmp_path / "own", monkeypatch)
    return fake_gpu.write_wheels(tmp_path / "колёса, #1 50%")


def torch_of(worker=None):
    with Worker() as fresh:
        return list((worker or fresh).run(gpu.PROBE)).pop()["torch"]


def folders():
    return list(environment.root().glob("*/"))


def test_a_running_worker_follows_there_and_back(wheels, tmp_path):
    with Worker() as worker:
        before = lsl.gpu_status(worker=worker)
        assert (before.card, before.can_enable, before.usable) == ("NVIDIA RTX <b>4070", True, False)
        assert "built without CUDA" in before.text
        assert "found all on cuda" in lsl.enable_gpu(wheels=wheels)
        after = lsl.gpu_status(worker=worker)
        assert (after.usable, after.enabled, after.can_enable) == (True, True, False)
        assert not {"numpy", ".uv"} & {entry.name for entry in environment.current().iterdir()}
        lsl.enable_gpu(wheels=fake_gpu.write_wheels(tmp_path / "second", SECOND))
        assert (torch_of(worker), len(folders())) == (SECOND, 1)
        assert "was freed" in lsl.disable_gpu()
        assert (torch_of(worker), folders()) == (OWN, [])
    assert "no GPU set-up" in lsl.disable_gpu()


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ({"needs": "nvidia-cublas"}, "could not be installed.*nvidia-cublas"),
        ({"version": "2.1.0"}, "could not be installed.*2.11"),
        ({"on_import": "raise OSError('cudnn64_9.dll is missing')"}, "does not start.*cudnn64_9"),
        ({"on_import": "import os; os._exit(9)"}, "does not start.*exit code 9"),
        ({"on_use": NO_KERNEL}, r"cannot use the GPU: CUDA error: no kernel image is available\. Models run as"),
    ],
)
def test_a_failure_keeps_the_earlier_set_up(wheels, tmp_path, fault, message):
    lsl.enable_gpu(wheels=wheels)
    with pytest.raises(lsl.Error, match=message):
        lsl.enable_gpu(wheels=fake_gpu.write_wheels(tmp_path / "bad", **{"version": SECOND} | fault))
    assert (torch_of(), len(folders())) == (FIRST, 1)


def test_an_unfit_wheel_is_named_in_plain_words(wheels):
    [wheel] = wheels.glob("torch-*")
    other = wheel.rename(wheel.with_name(wheel.name.replace("py3-none-any", "cp39-cp39-win_amd64")))
    with pytest.raises(lsl.Error, match=f"torch.* another Python or system.* Python 3.{sys.version_info.minor} on"):
        lsl.enable_gpu(wheels=wheels)
    wheel.write_bytes(other.read_bytes()[:200])
    with pytest.raises(lsl.Error, match=r"torch.* is damaged"):
        lsl.enable_gpu(wheels=wheels)


def test_uv_settings_for_other_projects_are_ignored(wheels, tmp_path, monkeypatch):
    (pins := tmp_path / "pins.txt").write_text("torch==2.4.0")
    monkeypatch.setenv("UV_CONSTRAINT", str(pins))
    monkeypatch.setenv("UV_REQUIRE_HASHES", "1")
    lsl.enable_gpu(wheels=wheels)
    assert torch_of() == FIRST


def test_wrong_detections_are_not_switched_on_even_by_force(wheels, monkeypatch):
    monkeypatch.setattr(self_test, "detection", lambda *_: ("starter found 0 of 20", False))
    with pytest.raises(lsl.Error, match="wrong results: starter found 0"):
        lsl.enable_gpu(wheels=wheels, force=True)
    assert (torch_of(), folders()) == (OWN, [])


def test_force_says_that_the_gpu_was_not_used(tmp_path, monkeypatch):
    monkeypatch.setattr(card, "COMMAND", [str(tmp_path / "absent")])
    wheels = fake_gpu.write_wheels(tmp_path / "old", on_use=NO_KERNEL)
    with pytest.raises(lsl.Error, match="No NVIDIA card"):
        lsl.enable_gpu(wheels=wheels)
    report = lsl.enable_gpu(wheels=wheels, force=True)
    assert "cannot use the GPU" in report and "on cpu" in report
    status = lsl.gpu_status()
    assert (status.enabled, status.usable, status.card) == (True, False, None)


@pytest.mark.parametrize("step", ["Installing", "Testing"])
def test_cancel_leaves_nothing(wheels, step):
    def cancel(done, total, text):
        if text.startswith(step):
            raise lsl.Cancelled

    with pytest.raises(lsl.Cancelled):
        lsl.enable_gpu(wheels=wheels, progress=cancel)
    assert (torch_of(), folders()) == (OWN, [])


def test_being_killed_changes_nothing_and_the_rest_is_swept(wheels):
    code = """if True:
        import os, pathlib, sys
        from labelstudio_lite.workflows import gpu
        gpu.environment.root = lambda: pathlib.Path(sys.argv[1])
        gpu._test = lambda *_: os._exit(9)
        gpu.enable_gpu(wheels=sys.argv[2], force=True)
    """
    assert subprocess.run([sys.executable, "-c", code, environment.root(), wheels]).returncode == 9
    assert torch_of() == OWN
    assert "An unused GPU set-up" in lsl.gpu_status().advice
    lsl.enable_gpu(wheels=wheels)
    assert (torch_of(), len(folders())) == (FIRST, 1)


@pytest.mark.parametrize("change", ["python", "oldest", "damaged", "record"])
def test_a_stale_set_up_gives_way_to_the_programs_own(wheels, monkeypatch, change):
    lsl.enable_gpu(wheels=wheels)
    {
        "python": partial(monkeypatch.setattr, environment, "PYTHON", "cpython-399"),
        "oldest": partial(monkeypatch.setattr, environment, "OLDEST_TORCH", (3, 0)),
        "damaged": partial((environment.current() / "torch/__init__.py").write_text, "raise OSError"),
        "record": partial((environment.root() / "current.json").write_bytes, b"\0\xff"),
    }[change]()
    status = lsl.gpu_status()
    assert OWN in status.text and status.can_enable and not status.enabled
    assert ("is not used" in status.text) == (change != "record")
    lsl.disable_gpu()
    assert folders() == []


def test_packages_are_not_deleted_under_a_running_job(wheels):
    lsl.enable_gpu(wheels=wheels)
    with Worker() as worker:
        job = worker.run(gpu.PROBE)
        file = Path(next(job)["file"])
        assert "still in use" in lsl.disable_gpu()
        assert file.exists() and torch_of() == OWN
        assert list(job) == []
        assert "was freed" in lsl.disable_gpu()
    assert folders() == []


def test_one_change_at_a_time(wheels):
    with environment.changing(), pytest.raises(lsl.Error, match="Another window"):
        lsl.enable_gpu(wheels=wheels)


def test_a_named_python_outranks_it(wheels, monkeypatch):
    lsl.enable_gpu(wheels=wheels)
    monkeypatch.setenv(PYTHON_VARIABLE, sys.executable)
    status = lsl.gpu_status()
    assert OWN in status.text and PYTHON_VARIABLE in status.text and not status.can_enable
    with pytest.raises(lsl.Error, match=PYTHON_VARIABLE):
        lsl.enable_gpu(wheels=wheels)


def test_what_is_downloaded(monkeypatch):
    assert install.source("auto", None)[-1] == "--torch-backend=auto"
    fake_gpu.plug_in(monkeypatch, capability="6.1")
    assert install.source("auto", None)[-1] == "--torch-backend=cu126"
    assert install.source("cu130", None)[-1] == "--torch-backend=cu130"
    needs = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text("utf-8"))["project"]["dependencies"]
    assert install.source("auto", None)[0].split(",<=")[0] in needs


@pytest.mark.parametrize("backend", list(install.BACKENDS)[1:])
def test_uv_takes_the_download_arguments(backend):
    with pytest.raises(lsl.Error, match=r"could not be installed.*torch.* not found in the cache"):
        lsl.enable_gpu(backend)  # UV_OFFLINE stops it there


@pytest.mark.parametrize("old", [{"driver": "550.54"}, {"capability": "6.1"}])
def test_a_build_that_cannot_run_is_not_downloaded(monkeypatch, old):
    fake_gpu.plug_in(monkeypatch, **old)
    with pytest.raises(lsl.Error, match="CUDA 13 does not run"):
        lsl.enable_gpu("cu130")


def test_the_command(wheels, tmp_path, monkeypatch, capsys):
    def run(*words):
        return cli.main(["gpu", *map(str, words)]), "".join(capsys.readouterr())

    assert "labelstudio-lite gpu enable" in run()[1]
    for words, cause in [
        (["enable", "--wheels", tmp_path], "no wheel of torch"),
        (["enable", "--wheels", tmp_path / "absent"], "no such folder"),
        (["enable", "--backend", "cpu"], "no CUDA build called cpu"),
        (["--wheels", wheels], "gpu enable"),
    ]:
        code, text = run(*words)
        assert code == 1 and cause in text
    assert run("enable", "--wheels", wheels)[0] == 0
    assert json.loads(run("status", "--json")[1])["usable"]
    assert "was freed" in run("disable")[1]
    fake_gpu.plug_in(monkeypatch, driver="470.256.02")
    assert "470 is too old" in run("enable")[1]


def test_doctor_reports_it(wheels, monkeypatch):
    monkeypatch.setattr(running, "machine", lambda worker: defaultdict(str))
    lsl.enable_gpu(wheels=wheels)
    check = next(check for check in doctor() if check.name == "GPU")
    assert f"{FIRST} can use NVIDIA" in check.text and "switched on" in check.text
