def run() -> None:
    """Open the window on a generated flight. Works offline."""
    from labelstudio_lite.gui import app

    app.run(demo=True)
