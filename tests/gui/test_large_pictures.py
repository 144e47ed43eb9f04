import numpy as np
import pytest
from PIL import Image

from labelstudio_lite import imagery
from labelstudio_lite.gui.canvas import blocks
from labelstudio_lite.gui.canvas.pictures import pixels_of
from labelstudio_lite.imagery import pyramids
from labelstudio_lite.labels.bands import Bands
from tests.rasters import texture, write_raster


def is_ready(user):
    return user.canvas.scene.picture is not None and user.canvas.scene.picture.mosaic.ready


def on_screen(user, left, top, side):
    """The canvas at 100%, as RGB."""
    canvas = user.canvas
    canvas.set_view(canvas.view.placing((left, top), (0, 0), zoom=1))
    canvas.repaint()
    user.qtbot.waitUntil(lambda: canvas.scene.picture.is_sharp_at(1) and canvas.tiles.is_sharp(canvas.view))
    user.settle()
    return pixels_of(image := canvas.grab().toImage())[:side, :side, 2::-1].copy(), image


@pytest.mark.parametrize("name", ["a.tif", "a.png"])
def test_a_large_picture_is_shown_pixel_for_pixel_and_drawn_on(all_large, start, tmp_path, name, monkeypatch):
    monkeypatch.setattr(blocks, "SIDE", 128)
    pixels = texture((3300, 2100))
    pixels[::7, ::5] = 0
    write_raster(tmp_path / name, pixels) if name == "a.tif" else Image.fromarray(pixels).save(
        tmp_path / name, compress_level=0
    )
    user = start().open(tmp_path)
    user.qtbot.waitUntil(lambda: is_ready(user), timeout=20_000)
    assert np.array_equal(on_screen(user, 1000, 900, 300)[0], pixels[900:1200, 1000:1300])
    user.keys("R")
    user.drag((1050, 950), (1100, 990))
    assert user.shapes().bounds.tolist() == [[1050, 950, 1100, 990]]
    assert np.array_equal(user.session.desk.pixels((10, 20, 50, 60), 1), pixels[20:60, 10:50])


def test_a_picture_that_is_overwritten_while_open_is_read_anew(all_large, start, tmp_path):
    file = write_raster(tmp_path / "a.tif", texture((3300, 2100)))
    user = start().open(tmp_path)
    user.qtbot.waitUntil(lambda: is_ready(user), timeout=20_000)
    old = user.canvas.scene.picture
    write_raster(file, pixels := texture((3300, 2100), 1), compress="packbits")
    user.canvas.set_view(user.canvas.view.placing((1000, 900), (0, 0), zoom=1))
    user.qtbot.waitUntil(lambda: user.canvas.scene.picture not in (None, old), timeout=20_000)
    user.settle()
    assert np.array_equal(on_screen(user, 1000, 900, 300)[0], pixels[900:1200, 1000:1300]) and not user.warning


def test_a_pyramid_that_does_not_fit_on_the_disk_says_so(all_large, start, tmp_path, monkeypatch):
    monkeypatch.setattr(pyramids.shutil, "disk_usage", lambda _: type("Usage", (), {"free": 0}))
    write_raster(tmp_path / "a.tif", texture((900, 700)))
    user = start().open(tmp_path)
    user.qtbot.waitUntil(lambda: "make room" in user.warning)


def test_chosen_bands_are_shown_stored_and_undone(start, tmp_path):
    values = np.dstack([texture((600, 500)), texture((600, 500), 1)[..., :2]]).astype(np.float32)
    write_raster(tmp_path / "a.tif", values)
    Image.new("RGB", (64, 64)).save(tmp_path / "b.jpg")
    user = start().open(tmp_path)
    menu = user.window.bands_menu
    user.qtbot.waitUntil(lambda: menu.view is not None)
    before = on_screen(user, 0, 0, 200)[0]
    menu.bands[0].setCurrentIndex(4)
    menu.grey.click()
    user.settle()
    assert user.project.bands == (Bands("5 × float32", (5,)),)
    shown = on_screen(user, 0, 0, 200)[0]
    assert np.array_equal(shown, imagery.open_picture(user.project.record("a.tif")).cut((0, 0, 200, 200)))
    assert np.corrcoef(shown[..., 1].ravel(), values[:200, :200, 4].ravel())[0, 1] > 0.99
    user.keys("Ctrl+Z")
    user.settle()
    assert np.array_equal(on_screen(user, 0, 0, 200)[0], before)
    user.keys("Ctrl+Shift+Z", "D")
    user.qtbot.waitUntil(lambda: menu.view is None)
    user.quit()
    assert start().open(tmp_path).project.bands == (Bands("5 × float32", (5,)),)
