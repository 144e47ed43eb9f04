import json
import shutil

import pytest
import safetensors.numpy
from PIL import Image

from labelstudio_lite import cli, paths
from labelstudio_lite.errors import Cancelled, Error, InputError
from labelstudio_lite.labels import Kind
from labelstudio_lite.models.taught import spec
from labelstudio_lite.workflows.evaluate import evaluate
from labelstudio_lite.workflows.prelabel import predict
from labelstudio_lite.workflows.sources import load

pytestmark = pytest.mark.usefixtures("warm")
STARTER = paths.resource("starter.safetensors")


def car_ap50(truth, found):
    scores = evaluate(truth, found, protocol="coco", shape="rotated").per_class
    return next(each["AP50"] for name, each in scores.items() if name.lower() == "car")


@pytest.mark.parametrize("length", [16, 45, 180])
def test_starter_finds_cars_of_any_size(length, scenes, device):
    truth = scenes(length, cars_across=10 if length > 100 else 14)
    assert car_ap50(truth, predict(truth, device=device)) > 0.9


def test_starter_on_a_real_frame_that_it_has_not_seen(data, tmp_path, device):
    command = ["predict", str(data / "songdo/images/05050.jpg"), str(tmp_path / "found.json"), "--device", device]
    assert cli.main(command) == 0
    truth = load(data / "songdo/labels_obb_gt/05050.txt", images=data / "songdo/images")
    assert car_ap50(truth, tmp_path / "found.json") >= 0.9


def test_the_starter_file_is_small_and_describes_itself():
    assert STARTER.stat().st_size < 10_000_000
    described = spec.read_spec(STARTER)
    assert (described.classes[0], set(described.shapes)) == ("car", {"rotated"})


def test_a_model_from_a_later_release_is_refused(tmp_path):
    safetensors.numpy.save_file({}, file := tmp_path / "a.safetensors", {spec.METADATA_KEY: '{"version": 99}'})
    with pytest.raises(InputError, match="later release"):
        spec.read_spec(file)


def test_a_damaged_picture_is_named_and_the_others_are_written(scenes, tmp_path, capsys):
    folder = scenes(30, 30).images[0].file.parent
    (folder / "0.jpg").write_bytes(b"\xff\xd8 cut short")
    assert cli.main(["predict", str(folder), str(tmp_path / "found.json")]) == 1
    assert "0.jpg: " in capsys.readouterr().err
    written = json.loads((tmp_path / "found.json").read_bytes())
    assert [image["file_name"] for image in written["images"]] == ["3.png", "4.png"]
    assert written["categories"][0]["name"] == "car"
    assert min(entry["score"] for entry in written["annotations"]) >= 0.05


def test_a_turned_photo_is_seen_upright(scenes, tmp_path):
    truth, exif = scenes(30), Image.Exif()
    exif[0x0112] = 6
    Image.open(truth.images[0].file).transpose(Image.Transpose.ROTATE_90).save(
        tmp_path / "3.jpg", exif=exif, quality=95
    )
    assert car_ap50(truth, predict(tmp_path / "3.jpg")) > 0.9


def test_shape_classes_and_a_format_of_labels(scenes, tmp_path):
    truth = scenes(30)
    found = predict(truth, tmp_path / "out", format="yolo", shape="box", classes=["Car"], rename={"car": "车"})
    assert (found.class_names, set(found.shapes.kind)) == (["车"], {Kind.BOX})
    assert found.shapes.score.min() >= spec.read_spec(STARTER).threshold
    assert len(next((tmp_path / "out").rglob("3.txt")).read_text().splitlines()) == len(found.shapes)
    with pytest.raises(Error, match=r"no class “boat”\. It has: car"):
        predict(truth, classes=["boat"])


def test_a_cancelled_batch_resumes_unless_a_picture_has_changed(scenes, tmp_path):
    truth, seen = scenes(30, 30, 30), []

    def stop_at_the_last(done, total, text):
        if total == 3 and done >= 2:
            raise Cancelled

    with pytest.raises(Cancelled):
        predict(truth, progress=stop_at_the_last)
    shutil.copy(truth.images[2].file, truth.images[0].file)
    resumed = predict(truth, progress=lambda *state: seen.append(state[2]))
    assert {"3.png", "4.png", "5.png"} & set(seen) == {"3.png", "5.png"}
    assert resumed.shapes == predict(truth).shapes


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--model", "nothing"], "nothing: no such model or file"),
        (["--model", "runs/best.pt"], "no such model or file"),
        (["--model", "."], "this folder holds no config.json"),
        (["--class-names", "a,b"], "the class names of this kind of model cannot be changed"),
        (["--format", "nothing"], "no format nothing"),
        (["--min-score", "50"], "from 0 to 1"),
        (["--device", "tpu"], "no device called tpu"),
    ],
)
def test_mistakes_are_one_plain_line(arguments, message, tmp_path, capsys):
    Image.new("RGB", (8, 8)).save(tmp_path / "a.png")
    assert cli.main(["predict", str(tmp_path), str(tmp_path / "out.json"), *arguments]) == 1
    assert message in capsys.readouterr().err


@pytest.mark.parametrize("size", [(1, 1), (3, 700)])
def test_odd_sizes_give_nothing(size, tmp_path):
    Image.new("RGB", size).save(tmp_path / "a.png")
    assert len(predict(tmp_path / "a.png", min_score=0.5).shapes) == 0


def test_doctor_runs_a_real_detection(capsys):
    assert cli.main(["doctor"]) == 0
    assert "starter found" in capsys.readouterr().out
