"""Large and many-banded pictures. Small files stand in for large ones, with the limits lowered to match."""

import os
from pathlib import Path

import numpy as np
import pytest
import rasterio
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageOps

from labelstudio_lite import Cancelled, ImageRecord, InputError, imagery, paths
from labelstudio_lite.imagery import mosaics, pyramids
from labelstudio_lite.imagery.pictures import InMemory
from labelstudio_lite.labels.bands import Bands
from tests.rasters import texture, write_raster

pytestmark = pytest.mark.usefixtures("all_large")
PIXELS = texture((701, 533))


def opened(file, *bands, **options):
    return imagery.open_picture(ImageRecord(file.name, file=file, bands=bands), **options)


def built():
    return sorted((paths.cache_dir() / "pyramids").glob("*/*"))


def differ(one, other):
    return np.abs(one.astype(int) - other).mean()


@pytest.mark.parametrize("layout", ["overviews", "beside", "tiled", "striped", "png", "bmp"])
def test_every_layout_gives_the_same_pixels_at_every_scale(tmp_path, layout):
    if layout in ("png", "bmp"):
        Image.fromarray(PIXELS).save(file := tmp_path / f"飛行.{layout}")
    else:
        file = write_raster(tmp_path / "飛行.tif", PIXELS, tiled=layout != "striped", overviews=layout)
    picture, whole = opened(file), InMemory(PIXELS)
    assert isinstance(picture, mosaics.Mosaic)
    assert bool(built()) == (layout not in ("overviews", "beside"))
    assert np.array_equal(picture.cut((250, 240, 701, 533)), PIXELS[240:, 250:])
    for area, size in (
        ((0, 0, 701, 533), (80, 61)),
        ((100.5, 60.25, 500.5, 360.25), (160, 120)),
        ((3, 4, 23, 14), (80, 40)),
    ):
        assert differ(picture.cut(area, size), whole.cut(area, size)) < 3.5


@pytest.mark.parametrize("orientation", range(2, 9))
def test_a_large_jpeg_is_upright(tmp_path, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    Image.fromarray(PIXELS).save(file := tmp_path / "a.jpg", exif=exif, quality=95)
    with Image.open(file) as image:
        upright = np.asarray(ImageOps.exif_transpose(image))
    assert differ(opened(file).cut((30, 70, 400, 300)), upright[70:300, 30:400]) < 1


@given(st.floats(0.1, 3), st.integers(1, 39))
def test_neighbouring_cuts_fit_together(factor, seam):
    picture, area = InMemory(PIXELS), np.array([10, 20, 10 + 40 / factor, 20 + 30 / factor])
    left = picture.cut([*area[:2], 10 + seam / factor, area[3]], (seam, 30))
    right = picture.cut([10 + seam / factor, *area[1:]], (40 - seam, 30))
    assert differ(np.hstack([left, right]), picture.cut(area, (40, 30))) < 1


def test_a_pyramid_is_built_once_with_progress_and_again_when_the_picture_changes(tmp_path):
    file, told = write_raster(tmp_path / "a.tif", PIXELS), []
    opened(file, progress=lambda done, total, _: told.append(done / (total or 1)))
    assert told == sorted(told) and told[-1] == 1
    opened(file, progress=lambda *_: pytest.fail("it was built again"))
    write_raster(file, 255 - PIXELS)
    assert differ(opened(file).overview(100), InMemory(255 - PIXELS).overview(100)) < 3
    assert list(tmp_path.iterdir()) == [file]


def test_a_cancelled_pyramid_leaves_nothing_and_the_sketch_shows_what_was_read(tmp_path):
    def cancel(done, total, _):
        if done:
            raise Cancelled

    Image.fromarray(PIXELS).save(file := tmp_path / "a.png")
    mosaic = mosaics.Mosaic(file, imagery.read_header(file))
    with pytest.raises(Cancelled):
        mosaic.prepare(cancel)
    assert not built() and not mosaic.ready
    assert differ(mosaic.cut((0, 0, 700, 500), (35, 25)), InMemory(PIXELS).cut((0, 0, 700, 500), (35, 25))) < 12
    assert not mosaic.cut((0, 525, 700, 533), (35, 1)).any()


@pytest.mark.skipif(os.name == "nt", reason="Windows deletes no open file")
def test_a_picture_that_is_removed_while_its_pyramid_is_built_stays_readable(tmp_path):
    file = write_raster(tmp_path / "a.tif", PIXELS, tiled=False)
    picture = opened(file, progress=lambda *_: file.unlink(missing_ok=True))
    assert np.array_equal(picture.cut((0, 0, 701, 533)), PIXELS)


def test_the_cache_drops_the_pyramid_that_was_used_longest_ago(tmp_path, monkeypatch):
    files = [write_raster(tmp_path / f"{name}.tif", PIXELS) for name in "abc"]
    opened(files[0])
    monkeypatch.setattr(pyramids, "CACHE_BYTES", 2.2 * sum(file.stat().st_size for file in built()))
    for file in (files[1], files[0], files[2]):
        for folder in {level.parent for level in built()}:
            os.utime(folder, (0, folder.stat().st_mtime - 10))
        opened(file)
    assert [mosaics.Mosaic(file, imagery.read_header(file)).ready for file in files] == [True, False, True]


@pytest.mark.parametrize(
    ("dtype", "nodata"),
    [("uint16", 65535), ("int16", -32768), ("float32", -3.4028234663852886e38), ("float32", np.nan)],
)
@pytest.mark.parametrize("large", [False, True])
def test_the_stretch_and_the_overviews_ignore_no_data(tmp_path, monkeypatch, dtype, nodata, large):
    if not large:
        monkeypatch.setattr(imagery.headers, "WHOLE_BYTES", 10**9)
    values = (PIXELS[..., :1] * 4.0 + 7000).astype(dtype)
    values[:, :401] = nodata
    picture = opened(write_raster(tmp_path / "thermal.tif", values, nodata=nodata))
    pixels, small = picture.cut((0, 0, 701, 533)), picture.cut((400, 0, 696, 528), (37, 66))
    assert not pixels[:, :401].any() and picture.is_blank(pixels[:, :401]) and not picture.is_blank(pixels)
    assert np.corrcoef(pixels[:, 401:, 0].ravel(), PIXELS[:, 401:, 0].ravel())[0, 1] > 0.99
    assert pixels[:, 401:].min() == 0 and pixels.max() == 255
    assert differ(small[:, 2:], InMemory(pixels).cut((400, 0, 696, 528), (37, 66))[:, 2:]) < 4


@pytest.mark.parametrize("how", ["alpha", "mask"])
@pytest.mark.parametrize("overviews", ["overviews", ""])
def test_what_lies_under_a_mask_is_not_shown(tmp_path, how, overviews):
    mask = np.full(PIXELS.shape[:2], 255, np.uint8)
    mask[:256] = 0
    if how == "alpha":
        file = write_raster(tmp_path / "a.tif", np.dstack([PIXELS, mask]), overviews=overviews)
    else:
        file = write_raster(tmp_path / "a.tif", PIXELS, mask=mask, overviews=overviews)
    picture = opened(file)
    assert np.array_equal(picture.cut((0, 0, 701, 533)), PIXELS * (mask[..., None] > 0))
    assert not picture.overview(100)[:30].any() and picture.overview(100)[45:].all()


@pytest.mark.parametrize(("dtype", "fill"), [("float32", -10000), ("uint16", 0), ("uint16", 65535)])
@pytest.mark.parametrize("overviews", ["overviews", ""])
def test_the_stretch_ignores_no_data_that_is_not_declared(tmp_path, dtype, fill, overviews):
    values = PIXELS[..., :1].astype(dtype) + 29000
    values[:, :201] = fill
    shown = opened(write_raster(tmp_path / "a.tif", values, overviews=overviews)).cut((201, 0, 701, 533))
    assert np.corrcoef(shown[..., 0].ravel(), PIXELS[:, 201:, 0].ravel())[0, 1] > 0.99 and shown.std() > 40


def test_near_infrared_that_is_called_alpha_hides_nothing(tmp_path):
    infrared = texture((701, 533), 1)[..., 0]
    infrared[:100] = 0
    picture = opened(write_raster(tmp_path / "a.tif", np.dstack([PIXELS, infrared])))
    assert np.array_equal(picture.cut((0, 0, 701, 533)), PIXELS) and picture.band_names[3] == ""


def test_a_progressive_jpeg_too_large_to_decode_is_not_called_damaged(tmp_path):
    Image.new("RGB", (16, 16)).save(file := tmp_path / "a.jpg", progressive=True)
    file.write_bytes(file.read_bytes().replace(b"\x08\x00\x10\x00\x10", b"\x08\x75\x30\x75\x30"))  # 30,000 a side
    with pytest.raises(InputError, match="a progressive JPEG of this size"):
        opened(file)


def test_bands_go_by_their_names_unless_chosen(tmp_path):
    values = np.dstack([np.full((40, 30), 100 * band, np.uint16) for band in range(1, 6)])
    file = write_raster(tmp_path / "a.tif", values, names=("Blue", "Green", "Red", "Red edge", "NIR"))
    other = Bands("4 × uint16", (4,))
    assert opened(file, other, Bands("5 × uint16", (), (0, 510))).cut((0, 0, 1, 1)).tolist() == [[[150, 100, 50]]]
    assert opened(file, Bands("5 × uint16", (5, 3, 2), (0, 510))).cut((0, 0, 1, 1)).tolist() == [[[250, 150, 100]]]
    assert opened(file, Bands("5 × uint16", (4,), (300, 555))).cut((0, 0, 1, 1)).tolist() == [[[100] * 3]]


def test_a_palette_gives_its_colours(tmp_path):
    image = Image.fromarray(PIXELS).quantize(16)
    for name in ("a.png", "a.tif"):
        image.save(tmp_path / name)
        assert np.array_equal(imagery.load(tmp_path / name), image.convert("RGB"))


def vrt_of(target: Path, size):
    source = f"<SimpleSource><SourceFilename>{target}</SourceFilename><SourceBand>1</SourceBand></SimpleSource>"
    bands = "".join(f'<VRTRasterBand dataType="Byte" band="{band}">{source}</VRTRasterBand>' for band in (1, 2, 3))
    flags = "".join(f'<MDI key="INTERNAL_MASK_FLAGS_{band}">2</MDI>' for band in (1, 2, 3))
    return (
        f'<VRTDataset rasterXSize="{size[0]}" rasterYSize="{size[1]}"><Metadata>{flags}</Metadata>{bands}</VRTDataset>'
    )


@pytest.mark.parametrize("name", ["a.tif", "a.png", "a.jpg"])
def test_a_vrt_under_a_pictures_name_is_refused(tmp_path, name):
    (tmp_path / name).write_text(vrt_of(write_raster(tmp_path / "secret.tif", PIXELS), (701, 533)))
    with pytest.raises(InputError, match=f"{name}: this is a GDAL VRT"):
        opened(tmp_path / name)


@pytest.mark.parametrize("way", ["a.tif.ovr", "a.tif.msk", "a.tif.aux.xml", "a.png.msk", "tag"])
def test_no_sidecar_or_tag_leads_to_another_file(tmp_path, way):
    secret = write_raster(tmp_path / "secret.tif", np.zeros_like(PIXELS))
    file = write_raster(tmp_path / "a.tif", PIXELS)
    if way == "tag":
        with rasterio.open(file, "r+") as raster:
            raster.update_tags(ns="OVERVIEWS", OVERVIEW_FILE=str(secret))
        with pytest.raises(InputError, match="point at another file"):
            opened(file)
        return
    if "png" in way:
        Image.fromarray(PIXELS).save(file := tmp_path / "a.png")
    pam = f'<PAMDataset><Metadata domain="OVERVIEWS"><MDI key="OVERVIEW_FILE">{secret}</MDI></Metadata></PAMDataset>'
    (tmp_path / way).write_text(
        pam if way.endswith("xml") else vrt_of(secret, (351, 267) if "ovr" in way else (701, 533))
    )
    assert differ(opened(file).overview(100), InMemory(PIXELS).overview(100)) < 3


def test_a_picture_past_the_limit_is_refused_at_once(tmp_path):
    options = {"dtype": "uint8", "tiled": True, "blockxsize": 4096, "blockysize": 4096, "sparse_ok": True}
    options["transform"] = rasterio.Affine.scale(2)
    rasterio.open(tmp_path / "a.tif", "w", "GTiff", 400_000, 400_000, 1, **options).close()
    with pytest.raises(InputError, match="over the limit of 50 gigapixels"):
        opened(tmp_path / "a.tif")


def test_a_truncated_large_picture_is_named(tmp_path):
    Image.fromarray(PIXELS).save(file := tmp_path / "cut.png")
    file.write_bytes(file.read_bytes()[: file.stat().st_size // 2])
    with pytest.raises(InputError, match=r"cut\.png: the picture is damaged"):
        opened(file)
    assert not built()
