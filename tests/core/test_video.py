import shutil
from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest
from PIL import Image

import labelstudio_lite as lsl
from labelstudio_lite.cli import main
from labelstudio_lite.imagery.video import origin
from tests.footage import counting, shot, write_video

COLOURS = np.array([[200, 30, 30], [30, 180, 40], [20, 20, 20], [235, 235, 235]], np.uint8)


def pixels(file):
    with Image.open(file) as picture:
        return np.asarray(picture).astype(int)


def times(result):
    return [origin(file).seconds for file in result.files]


def numbers(result):
    """Which of the `counting` pictures they are."""
    return [round((pixels(file)[:, :32].mean() - 20) / 5) for file in result.files]


def quarters(width=128, height=64):
    return COLOURS.reshape(2, 2, 3).repeat(height // 2, axis=0).repeat(width // 2, axis=1)


def colours(file):
    found = pixels(file)
    height, width = found.shape[:2]
    return found[height // 4 :: height // 2, width // 4 :: width // 2]


def test_frames_by_interval_remember_their_source_wherever_they_go(tmp_path):
    result = lsl.frames(write_video(tmp_path / "飛行 'é'.MOV", counting(25)))
    assert (times(result), numbers(result), result.notes) == ([0, 1, 2], [0, 10, 20], [])
    assert len(list(result.files[0].parent.iterdir())) == 3
    assert str(origin(shutil.copy(result.files[2], tmp_path / "other.jpg"))) == "飛行 'é'.MOV at 0:02.000"
    Image.new("RGB", (8, 8)).save(tmp_path / "photo.jpg")
    assert origin(tmp_path / "photo.jpg") is origin(tmp_path / "missing.jpg") is None


def test_times_are_the_frames_own_and_start_at_the_first(tmp_path):
    video = write_video(tmp_path / "a.mp4", counting(7), times=[5, 5.1, 5.2, 6.5, 6.6, 9, 9.05])
    result = lsl.frames(video)
    assert (times(result), numbers(result), result.notes) == ([0, 1.5, 4], [0, 3, 5], [])
    assert numbers(lsl.frames(video, every=0)) == list(range(7))


def test_frames_by_movement_pass_over_hovering_and_take_a_cut(tmp_path):
    places = [400] * 8 + list(range(400, 900, 25))
    pictures = [shot(x)[0] for x in places] + [shot(seed=2)[0]] * 6
    taken = times(lsl.frames(write_video(tmp_path / "a.mp4", pictures), moved=0.25))
    assert taken == [0, 1.6, 2.4, 2.8]


@pytest.mark.parametrize(
    ("codec", "layout", "matrix", "tag", "levels", "width"),
    [
        ("libx264", "yuv420p", "ITU709", 1, "MPEG", 128),
        ("libx264", "yuv420p", "ITU709", 1, "JPEG", 128),
        ("libx264", "yuv420p", "ITU601", 6, "MPEG", 1280),
        ("libx264", "yuv420p", "ITU709", 2, "MPEG", 1280),
        ("libx265", "yuv420p10le", "ITU709", 1, "MPEG", 128),
        ("libx265", "yuv420p10le", "BT2020", 9, "JPEG", 128),
    ],
)
def test_colours_are_true(tmp_path, codec, layout, matrix, tag, levels, width):
    def prepare(stream):
        stream.codec_context.colorspace, stream.codec_context.color_range = tag, 1 + (levels == "JPEG")

    options = {"codec": codec, "pixels": layout, "prepare": prepare, "colours": (matrix, levels)}
    [file] = lsl.frames(write_video(tmp_path / "a.mp4", [quarters(width)] * 3, **options)).files
    assert np.abs(colours(file).reshape(4, 3) - COLOURS).max() <= 4


@pytest.mark.parametrize(("degrees", "mirrored"), [(90, False), (180, False), (-90, False), (0, True)])
def test_frames_are_upright_with_square_pixels(tmp_path, degrees, mirrored):
    def prepare(stream):
        stream.set_display_rotation(degrees, hflip=mirrored)
        stream.codec_context.sample_aspect_ratio = Fraction(3, 2)

    [file] = lsl.frames(write_video(tmp_path / "a.mp4", [quarters()] * 2, prepare=prepare)).files
    expected = np.rot90(quarters(192), degrees // 90)[:, :: -1 if mirrored else 1]
    assert pixels(file).shape == expected.shape
    assert np.median(np.abs(pixels(file) - expected).max(axis=2)) <= 4


def test_a_cut_off_video_gives_what_it_has_and_says_so(tmp_path):
    video = write_video(tmp_path / "a.mp4", counting(40), movflags="faststart")
    video.write_bytes(video.read_bytes()[: video.stat().st_size * 2 // 3])
    result = lsl.frames(video)
    assert numbers(result) == [0, 10, 20]
    assert "a.mp4 is cut off" in result.notes[0]


def test_what_is_no_video_is_named_and_does_not_stop_the_others(tmp_path, capsys):
    good = write_video(tmp_path / "good.mp4", counting(5))
    (tmp_path / "cut.mp4").write_bytes(good.read_bytes()[:2000])
    (tmp_path / "empty.mp4").touch()
    (tmp_path / "list.mp4").write_text("ffconcat version 1.0\nfile good.mp4\n")
    for name, cause in {"cut": "cut off", "empty": "not an MP4", "list": "not an MP4"}.items():
        with pytest.raises(lsl.InputError, match=f"{name}.mp4: .*{cause}"):
            lsl.frames(tmp_path / f"{name}.mp4")
    assert main(["frames", str(tmp_path), str(tmp_path / "out")]) == 1
    assert "Could not read 3 videos" in capsys.readouterr().err
    assert [origin(file).name for file in tmp_path.rglob("*.jpg")] == ["good.mp4"]


@pytest.mark.parametrize("options", [{"every": -1}, {"every": np.nan}, {"moved": 25}, {"every": 1, "moved": 0.2}])
def test_senseless_settings_are_refused(tmp_path, options):
    with pytest.raises(lsl.Error, match=r"interval|movement"):
        lsl.frames(tmp_path, **options)


def test_taking_frames_again_changes_no_file(tmp_path):
    video = write_video(tmp_path / "a.mp4", counting(25))
    first, second, third = lsl.frames(video).files
    renamed = second.rename(second.with_name("mine.jpg"))
    third.write_bytes(b"keep")
    written = first.stat().st_mtime_ns
    again = lsl.frames(video, every=0.5)
    assert (again.new, again.files[2], times(again)) == (3, renamed, [0, 0.5, 1, 1.5, 2])
    assert (first.stat().st_mtime_ns, third.read_bytes()) == (written, b"keep")


def test_cancelling_leaves_whole_frames(tmp_path):
    def progress(done, total, text):
        if done > total / 2:
            raise lsl.Cancelled

    with pytest.raises(lsl.Cancelled):
        lsl.frames(write_video(tmp_path / "a.mp4", counting(30)), tmp_path / "out", progress=progress)
    assert sorted(origin(file).seconds for file in tmp_path.glob("out/*/*")) == [0, 1]


def flights(folder, *lengths):
    """Labelled frames from videos of one name, renamed and dealt into folders of three."""
    videos = [write_video(folder / f"card {n}/DJI.MP4", counting(length, n)) for n, length in enumerate(lengths)]
    files = lsl.frames(videos, folder, every=0).files
    assert len({file.name for file in files}) == sum(lengths)
    records = []
    for index, file in enumerate(files):
        name = f"{index // 3}/{index}.jpg"
        (folder / name).parent.mkdir(exist_ok=True)
        records.append(lsl.ImageRecord(name, (96, 64), file.rename(folder / name)))
    return lsl.Dataset.from_images((record, lsl.Shapes.boxes([[1, 1, 9, 9]], "car")) for record in records)


def sides(export):
    return [{origin(file).video for file in export.glob(f"images/{side}/**/*.jpg")} for side in ("train", "val")]


@pytest.mark.parametrize("split_by", ["auto", "image", "folder"])
def test_a_split_keeps_each_video_on_one_side(tmp_path, split_by):
    dataset = flights(tmp_path, 14, 4, 3)
    for seed in range(4):
        account = lsl.export(dataset, tmp_path / "out", "yolo", split_by=split_by, seed=seed)
        train, val = sides(tmp_path / "out")
        assert not train & val
        assert account.splits["train"] >= 14 > account.splits["val"] > 0


def test_a_single_video_is_not_split_and_the_export_says_so(tmp_path):
    account = lsl.export(flights(tmp_path, 9), tmp_path / "out", "yolo")
    assert account.splits == {"train": 9}
    assert "Add another video" in " ".join(account.notes)
    assert "val: images/train" in (tmp_path / "out/data.yaml").read_text()


def test_new_frames_follow_the_side_that_the_source_gave_their_video(tmp_path):
    dataset = flights(tmp_path, 6, 6)

    def export(given):
        images = tuple(replace(image, split=given.get(index, "")) for index, image in enumerate(dataset.images))
        return lsl.export(dataset.replace(images=images), tmp_path / "out", "yolo", split=(80, 20))

    assert export({0: "val", 6: "train"}).splits == {"train": 6, "val": 6}
    assert not set.intersection(*sides(tmp_path / "out"))
    assert "DJI.MP4 on several sides" in " ".join(export({0: "val", 1: "train"}).notes)


def test_damage_in_the_middle_does_not_end_the_video(tmp_path):
    video = write_video(tmp_path / "a.mp4", counting(40), prepare=lambda s: setattr(s.codec_context, "gop_size", 5))
    content, middle = bytearray(video.read_bytes()), video.stat().st_size // 2
    content[middle - 8000 : middle] = bytes(8000)
    video.write_bytes(content)
    result = lsl.frames(video, every=0)
    assert numbers(result)[-5:] == [35, 36, 37, 38, 39]
    assert "a.mp4 is damaged" in result.notes[0]


def test_a_stamp_with_an_absurd_time_is_passed_over(tmp_path):
    (file := tmp_path / "a.jpg").write_bytes(
        b'{"video": "0123456789abcdef", "seconds": %s.0, "name": "a"}' % (b"9" * 400)
    )
    assert origin(file) is None


def test_tiles_of_a_frame_remember_its_video(tmp_path):
    frame = lsl.frames(write_video(tmp_path / "a.mp4", counting(3))).files[0]
    with Image.open(frame) as picture:
        image = lsl.ImageRecord(frame.name, picture.size, frame)
    labelled = lsl.Dataset.from_images([(image, lsl.Shapes.boxes([2, 2, 9, 9], "car"))])
    lsl.export(labelled.replace(images=(replace(image, done_areas=((0, 0, 20, 20),)),)), tmp_path / "out", "dota")
    assert [origin(file) for file in (tmp_path / "out").rglob("*__0_0.jpg")] == [origin(frame)]
