"""Failures of a model that a caller can offer a way out of."""

from labelstudio_lite.errors import Error


class Unavailable(Error):
    """The worker cannot start, or cannot import torch."""


class WorkerDied(Error):
    """The worker process ended in the middle of a job."""


class DownloadFailed(Error):
    """A model's weights could not be fetched. `starter` needs none."""


class OutOfMemory(Error):
    """The device cannot hold even one tile."""

    @classmethod
    def on(cls, device: str) -> "OutOfMemory":
        remedy = "Choose smaller tiles." if device == "CPU" else "Run it on the CPU instead (--device cpu)."
        return cls(f"{device} has too little memory for this model. {remedy}")
