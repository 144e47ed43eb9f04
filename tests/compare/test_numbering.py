import json

import pytest

from labelstudio_lite.compare.alignment import with_true_classes
from labelstudio_lite.compare.report import write_report
from labelstudio_lite.errors import Error
from labelstudio_lite.labels import Dataset, ImageRecord, LabelClass, Shapes, place_images
from labelstudio_lite.workflows.evaluate import evaluate

BOXES = [[20 * index, 0, 20 * index + 10, 10] for index in range(18)]
NAMES = ["bus", "car", "van"]


def truth_of(format="dota", ids=(None, None, None)):
    classes = [LabelClass(name, source_id=id) for name, id in zip(NAMES, ids, strict=True)]
    return Dataset.from_images([(ImageRecord("0042.jpg"), Shapes.boxes(BOXES, NAMES * 6))], classes, format=format)


def run_of(numbers, kind="source_id"):
    shapes = Shapes.boxes(BOXES, [str(number) for number in numbers] * 6, score=0.9)
    return Dataset.from_images([(ImageRecord("0042.jpg"), shapes)], unnamed_classes=kind)


@pytest.mark.parametrize(
    ("ids", "numbers"),
    [((0, 1, 2), (1, 2, 3)), ((1, 2, 3), (0, 1, 2)), ((1, 3, 7), (1, 2, 3)), ((1, 3, 7), (1, 3, 7))],
)
def test_a_run_that_counts_from_another_start_is_read_rightly(ids, numbers):
    result = evaluate(truth_of("coco", ids), run_of(numbers))
    assert result.ap == 1
    assert bool(result.notes) == (ids != numbers)


@pytest.mark.parametrize("kind", ["source_id", "position"])
def test_another_order_is_refused_with_the_way_out(kind, tmp_path):
    first = int(kind == "source_id")
    run = run_of([first + 2, first, first + 1], kind)
    with pytest.raises(Error, match=f'--pred-names.*--map "{first + 2}=bus"'):
        evaluate(truth_of(), run)
    (names := tmp_path / "classes.txt").write_bytes(b"\xef\xbb\xbfcar\r\nvan\r\nbus\r\n")
    assert evaluate(truth_of(), run, pred_names=names).ap == 1
    assert with_true_classes(truth_of(), run).shapes.label.tolist() == NAMES * 6
    names.write_text("car\nvan\n")
    with pytest.raises(Error, match="it names 2 classes, and the predictions use"):
        evaluate(truth_of(), run, pred_names=names)


def test_after_a_refusal_unmapped_numbers_are_not_guessed():
    result = evaluate(truth_of(), run_of([9, 10, 0], "position"), classes={"9": "bus", "10": "car"})
    assert [figures["precision"] for figures in result.per_class.values()] == [1, 1, 0]


def test_the_truths_own_numbers_stand_even_if_the_model_is_wrong():
    for truth, run in (
        (truth_of("coco", (1, 2, 3)), run_of([2, 1, 3])),
        (truth_of("yolo"), run_of([1, 0, 2], "position")),
    ):
        result = evaluate(truth, run)
        assert result.ap == pytest.approx(1 / 3)
        assert "lies on bus" in result.notes[0]
    assert evaluate(truth_of("coco", (1, 2, 3)), run_of([1, 2, 44])).ap == pytest.approx(2 / 3)


def test_an_image_id_that_is_a_stem_without_its_zeros(tmp_path):
    rows = [{"image_id": 42, "category_id": 1, "bbox": [0, 0, 10, 10], "score": 0.5}]
    (file := tmp_path / "predictions.json").write_text(json.dumps(rows))
    assert evaluate(truth_of(), file).counts.matches == 1
    results = Dataset.from_images(
        [(ImageRecord(str(id), source_id=id), Shapes.empty()) for id in (2, 3)], unnamed_images=True
    )
    assert place_images(results, [ImageRecord("03.jpg", source_id=2), ImageRecord("02.jpg", source_id=3)]) == [0, 1]
    assert place_images(results, [ImageRecord("02.jpg", source_id=1), ImageRecord("03.jpg", source_id=2)]) == [0, 1]


def test_one_split_can_be_scored_and_is_offered():
    cars = Shapes.boxes(BOXES, "car")
    truth = Dataset.from_images((ImageRecord(f"{split}.jpg", split=split), cars) for split in ("train", "val"))
    run = Dataset.from_images([(ImageRecord("val.jpg"), cars.replace(score=0.5))])
    whole = evaluate(truth, run, protocol="voc")
    assert whole.ap == pytest.approx(0.5)
    assert "--split val" in whole.notes[0]
    assert evaluate(truth, run, split="valid").ap == 1
    with pytest.raises(Error, match=r"no test split\. It has train, val"):
        evaluate(truth, run, split="test")


def test_numbers_get_their_names_on_images_without_truth_too():
    elsewhere = Dataset.from_images([(ImageRecord("new.jpg"), run_of([0, 1, 2]).shapes)], unnamed_classes="position")
    assert with_true_classes(truth_of(), elsewhere).shapes.label.tolist() == NAMES * 6


def test_the_report_has_the_notes_of_both_runs(tmp_path):
    first, second = (evaluate(truth_of("coco", (1, 2, 3)), run_of(numbers)) for numbers in ([1, 2, 3], [0, 1, 2]))
    write_report(first, tmp_path / "report.html", against=second, names=("a", "b"))
    assert "b: The predicted class numbers were read as 0=bus" in (tmp_path / "report.html").read_text("utf-8")
