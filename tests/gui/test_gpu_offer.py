"""Enable GPU in the Model panel."""

import pytest

from labelstudio_lite.gui import widgets
from labelstudio_lite.gui.model.gpu import GpuDialog
from labelstudio_lite.gui.model.options import Section
from labelstudio_lite.models.gpu import card, environment
from tests.models import fake_gpu


@pytest.fixture
def show(user, tmp_path, monkeypatch, fake_detector):
    monkeypatch.setenv("UV_OFFLINE", "1")
    fake_gpu.plug_in(monkeypatch)
    fake_gpu.own_torch(tmp_path / "own", monkeypatch)

    def show():
        user.session.panel_requested.emit("Model")
        return settled(user)

    return show


def settled(user):
    offer = user.window.panels["Model"].gpu
    user.qtbot.waitUntil(lambda: bool(offer.status) and not offer.jobs.running, timeout=60_000)
    user.settle()
    return offer


def enable_from(user, offer, wheels):
    user.push(offer.enable_button)
    [dialog] = [each for each in user.window.findChildren(GpuDialog) if each.isVisible()]
    dialog.folder.setText(f'"{wheels}"')
    user.push(dialog.start)


def test_nothing_is_offered_without_a_card(show, monkeypatch, tmp_path):
    monkeypatch.setattr(card, "COMMAND", [str(tmp_path / "absent")])
    offer = show()
    assert offer.isHidden() and offer.removal.isHidden()


def test_enabling_and_going_back(user, show, tmp_path, monkeypatch, folder):
    offer = show()
    assert "RTX <b>4070" in offer.text.text() and offer.enable_button.isVisible()
    enable_from(user, offer, fake_gpu.write_wheels(tmp_path / "wheels"))
    user.session.jobs.stop_all()  # as opening another project does
    assert settled(user).status.usable and not offer.enable_button.isVisible()
    assert "The GPU is enabled" in offer.outcome.text()
    for section in user.window.panels["Model"].findChildren(Section):
        section.header.setChecked(True)
    monkeypatch.setattr(widgets, "ask", lambda *_: "Remove")
    user.push(offer.removal)
    assert settled(user).enable_button.isVisible() and offer.removal.isHidden()
    assert not list(environment.root().glob("*/"))


def test_after_a_failure_or_cancel_models_still_run(user, show, tmp_path):
    offer, wheels = show(), fake_gpu.write_wheels(tmp_path / "wheels", on_use="raise RuntimeError('No driver')")
    enable_from(user, offer, wheels)
    user.push(offer.cancel_button)
    assert settled(user).enable_button.isVisible() and not user.warning
    enable_from(user, offer, wheels)
    assert settled(user).enable_button.isVisible() and "cannot use the GPU: No driver" in user.warning
    user.push_text(user.window.panels["Model"], "This image")
    user.settle()
    assert user.project.latest_run


def test_closing_the_window_stops_it(user, show, tmp_path):
    enable_from(user, show(), fake_gpu.write_wheels(tmp_path / "wheels", on_import="import time; time.sleep(60)"))
    user.quit()
    assert not list(environment.root().glob("*/"))
