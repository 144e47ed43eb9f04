"""Faults in a worker that runs a real model. Those that need no model are in `test_worker.py`."""

import os
import signal

import pytest

from labelstudio_lite.models import running
from labelstudio_lite.models.detector import ModelChoice, Settings
from labelstudio_lite.models.errors import OutOfMemory


@pytest.fixture
def job(scenes, device):
    images = scenes(32).images[:1]
    return {
        "choice": ModelChoice(device=device),
        "settings": Settings(scale=1, tile=128),
        "images": images,
        "region": None,
    }


def test_out_of_memory_halves_the_batch_until_it_fits(worker, job):
    [(_, wanted, _)] = worker.run(f"{running.JOBS}:detect", **job)
    [(batches, shapes)] = worker.run("probes:short_of_memory", fits=2, **job)
    assert batches[:3] == [8, 4, 2]
    assert max(batches[3:]) == 2
    assert (shapes.score > 0.5).sum() == pytest.approx((wanted.score > 0.5).sum(), abs=1)


def test_out_of_memory_on_one_tile_names_a_way_out_and_keeps_the_worker(worker, job, device):
    running.machine(worker)
    pid = worker.pid
    with pytest.raises(OutOfMemory, match="smaller tiles" if device == "cpu" else "on the CPU"):
        list(worker.run("probes:short_of_memory", fits=0, **job))
    assert worker.pid == pid


def test_loading_and_running_use_no_network(worker, job):
    [(uses, switches)] = worker.run("probes:watched", **job)
    assert uses == []
    assert switches.items() >= {("ORT_DISABLE_TELEMETRY", "1"), ("HF_HUB_DISABLE_TELEMETRY", "1")}


def test_a_worker_killed_in_a_batch_is_restarted_and_nothing_is_lost(worker, scenes, device):
    images, killed = scenes(30, 30, 30).images, []

    def kill_on_the_second(done, total, text):
        if text == images[1].name and not killed:
            killed.append(worker.pid)
            os.kill(worker.pid, signal.SIGTERM)

    recipe = running.Recipe(ModelChoice(device=device))
    found = list(running.detect_images(worker, recipe, images, progress=kill_on_the_second))
    assert [each.image.name for each in found if len(each.shapes)] == [image.name for image in images]
    assert any(f"{each.image.name}: the model process ended here" in each.note for each in found[1:])
    assert worker.pid not in killed
