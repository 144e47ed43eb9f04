"""Jobs for a real worker: the product's own, with a fault put in or a watch kept."""

import os
import sys

import torch

from labelstudio_lite.models import jobs


def short_of_memory(choice, fits, progress, **job):
    """The network asks torch's allocator for more than any machine has, unless the batch `fits`."""
    detector, batches = jobs.load(choice), []

    def allocate(model, inputs):
        batches.append(len(inputs[0]))
        if batches[-1] > fits:
            torch.empty(2**60, dtype=torch.uint8, device=inputs[0].device)

    detector.batch = 8
    try:
        with detector.runner.model.register_forward_pre_hook(allocate):
            [(_, shapes, _)] = jobs.detect(choice, progress=progress, **job)
    finally:
        detector.batch = detector.runner.batch
    yield batches, shapes


def watched(progress, **job):
    """Python's uses of the network while a model loads and runs, and the switches that libraries read."""
    uses = []
    sys.addaudithook(
        lambda event, _: event.startswith("socket.") and event != "socket.gethostname" and uses.append(event)
    )
    jobs._loaded.clear()
    list(jobs.detect(progress=progress, **job))
    yield uses, {name: value for name, value in os.environ.items() if name.endswith("DISABLE_TELEMETRY")}
