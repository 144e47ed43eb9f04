"""`labelstudio-lite doctor`."""

from labelstudio_lite.errors import Error


def run() -> None:
    """Check versions, Qt and the device, and run one real detection."""
    from labelstudio_lite.gui.app import qt_status
    from labelstudio_lite.workflows.doctor import doctor

    failed = []
    for check in doctor():
        print(f"{check.name:<24}{check.text}", flush=True)
        failed += [] if check.ok else [check.name]
    print(f"{'Qt':<24}{qt_status()}")
    if failed:
        raise Error(f"Not working: {', '.join(failed)}.")
