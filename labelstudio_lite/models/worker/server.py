"""The worker's side. It runs as a script, perhaps under another Python, and needs only the standard library.

Both ends are this program, so messages are pickles. The parent sends `(target, arguments)` or `CANCEL`. The worker
answers with any number of `("progress", ...)` and `("item", ...)`, then `("done", None)` or `("error", ...)`.
"""

import importlib.util
import os
import pickle
import pkgutil
import queue
import signal
import sys
import threading
import traceback
from pathlib import Path
from typing import Any, BinaryIO

GREETING = b"labelstudio-lite worker\n"
CANCEL = "cancel"
PICKLE_PROTOCOL = 5


def send(pipe: Any, message: object) -> None:
    pipe.write(pickle.dumps(message, PICKLE_PROTOCOL))
    pipe.flush()


def _private_pipes() -> tuple[BinaryIO, BinaryIO]:
    """Take the pipes away from standard input and output, so that nothing a library prints or reads can reach them."""
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    return requests, replies


def _import_own_package() -> None:
    """The parent's copy of this package, without the libraries that are installed beside it."""
    spec = importlib.util.spec_from_file_location("labelstudio_lite", Path(__file__).parents[2] / "__init__.py")
    assert spec and spec.loader
    sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules[spec.name])


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl+C is for the parent to handle
    requests, replies = _private_pipes()
    _import_own_package()
    from labelstudio_lite.errors import Cancelled, Error

    jobs: queue.SimpleQueue[tuple[str, bytes]] = queue.SimpleQueue()
    cancelled = threading.Event()

    def listen() -> None:
        try:
            while True:
                message = pickle.load(requests)
                if message == CANCEL:
                    cancelled.set()
                else:
                    cancelled.clear()
                    jobs.put(message)
        finally:
            os._exit(0)  # however the parent ended, its end of the pipe has closed

    def progress(done: float, total: float, text: str) -> None:
        if cancelled.is_set():
            raise Cancelled("Cancelled.")
        send(replies, ("progress", (done, total, text)))

    threading.Thread(target=listen, daemon=True).start()
    replies.write(GREETING)
    replies.flush()
    while True:
        target, arguments = jobs.get()
        stage = "unavailable"
        try:
            function, keywords = pkgutil.resolve_name(target), pickle.loads(arguments)
            stage = "failed"
            for item in function(**keywords, progress=progress):
                send(replies, ("item", item))
            send(replies, ("done", None))
        except Error as error:
            send(replies, ("error", error))
        except Exception as error:
            traceback.print_exc()
            cause = f"{type(error).__name__}: {error}"
            send(replies, (stage, (cause, traceback.format_exc()) if stage == "failed" else cause))


if __name__ == "__main__":
    main()
