from pathlib import PureWindowsPath

import numpy as np
import pytest
import rasterio
from PIL import Image, ImageOps

from labelstudio_lite import imagery
from labelstudio_lite.errors import Error, InputError


@pytest.mark.parametrize("orientation", range(1, 9))
def test_exif_orientation_turns_pixels_and_points_alike(tmp_path, orientation):
    pixels = np.zeros((32, 64, 3), np.uint8)
    pixels[8:16, 40:48] = 255
    exif = Image.Exif()
    exif[0x0112] = orientation
    path = tmp_path / "é 飛行.jpg"
    Image.fromarray(pixels).save(path, exif=exif, quality=95)
    header, loaded = imagery.read_header(path), imagery.load(path)
    with Image.open(path) as image:
        assert np.array_equal(loaded, ImageOps.exif_transpose(image))
    assert header.size == loaded.shape[1::-1]
    matrix, offset = imagery.upright_transform(header)
    x, y = (np.array([44, 12]) @ matrix + offset).astype(int)
    assert loaded[y, x, 0] > 200


def test_deep_pixels_are_stretched(tmp_path):
    Image.fromarray(np.arange(1000, 1100, dtype=np.uint16).reshape(10, 10)).save(tmp_path / "grey.png")
    bands = np.random.default_rng(0).random((5, 10, 10), dtype=np.float32)
    bands[:, 0, 0] = np.nan
    profile = {"width": 10, "height": 10, "count": 5, "dtype": "float32", "transform": rasterio.Affine.scale(2)}
    with rasterio.open(tmp_path / "bands.tif", "w", **profile) as raster:
        raster.write(bands)
    for name in ("grey.png", "bands.tif"):
        pixels = imagery.load(tmp_path / name)
        assert (pixels.shape, pixels[0, 0, 0], pixels.max()) == ((10, 10, 3), 0, 255)


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif", "webp"])
@pytest.mark.parametrize("share", [0, 0.01, 0.5])
def test_damaged_picture_is_named(tmp_path, suffix, share):
    path = tmp_path / f"cut.{suffix}"
    Image.fromarray(np.random.default_rng(0).integers(0, 255, (99, 99, 3), dtype=np.uint8)).save(path)
    path.write_bytes(path.read_bytes()[: int(path.stat().st_size * share)])
    with pytest.raises(InputError, match=f"cut.{suffix}"):
        imagery.load(path)


def test_listing_is_natural_and_skips_hidden_files(tmp_path):
    (tmp_path / "b").mkdir()
    for name in ("f10.JPG", "f2.png", "._f2.png", "notes.txt", "b/1.tif"):
        (tmp_path / name).touch()
    assert imagery.list_images(tmp_path) == ["b/1.tif", "f2.png", "f10.JPG"]


def test_dji_multi_picture_file_opens(data):
    assert imagery.load(data / "aerial_cars/DJI_0019.JPG").shape == (2250, 4000, 3)


def test_pictures_on_two_drives_have_no_common_folder(tmp_path):
    assert imagery.common_folder([tmp_path / "a/b", tmp_path / "ab"]) == tmp_path
    with pytest.raises(Error, match=r"several drives \(C:, D:\)"):
        imagery.common_folder([PureWindowsPath("c:/a"), PureWindowsPath("D:/a"), PureWindowsPath("C:/b")])
