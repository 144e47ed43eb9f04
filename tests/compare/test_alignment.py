import pytest

from labelstudio_lite.compare.comparison import Counts
from labelstudio_lite.errors import Error
from labelstudio_lite.labels import Dataset, ImageRecord, LabelClass, Shapes
from labelstudio_lite.workflows.evaluate import evaluate

A, B = [0, 0, 10, 10], [100, 100, 110, 110]


def named(**tables):
    return Dataset.from_images((ImageRecord(name), table) for name, table in tables.items())


def test_images_and_classes_pair_by_name_and_the_rest_is_reported(make):
    truth = named(a=make.boxes(A, B, label=["small car", "bus"]), b=make.boxes(B, label="small car"))
    predictions = named(z=make.boxes(A, score=1), a=make.boxes(B, A, label=["boat", "Small_Car"], score=1))
    result = evaluate(truth, predictions, protocol="voc")
    assert {name: figures["AP"] for name, figures in result.per_class.items()} == {"small car": 0.5, "bus": 0}
    assert result.counts == Counts(1, 1, 2)  # the boat is a false positive, as it is in a project
    for fact in ("1 prediction on 1 image that the ground truth lacks (z)", "1 of 2 images (b)", "(boat)", "(bus)"):
        assert fact in " ".join(result.notes)
    assert evaluate(truth, predictions, protocol="voc", classes={"boat": "bus"}).ap == 0.75


def test_if_nothing_pairs_it_is_refused(make):
    truth = named(a=make.boxes(A))
    with pytest.raises(Error, match="No image pairs up"):
        evaluate(truth, named(b=make.boxes(A)))
    with pytest.raises(Error, match=r"No class pairs up.*--map"):
        evaluate(truth, named(a=make.boxes(A, label="auto")))
    with pytest.raises(Error, match="Cannot map auto to cra"):
        evaluate(truth, named(a=make.boxes(A, label="auto")), classes={"auto": "cra"})
    with pytest.raises(Error, match="no objects"):
        evaluate(make.dataset(Shapes.empty(), classes=["car"]), make.dataset(make.boxes(A)))


def test_a_run_that_found_nothing_scores_zero(make):
    for predictions in (named(), named(a=Shapes.empty())):
        figures = evaluate(named(a=make.boxes(A)), predictions).as_dict()
        assert (figures["AP"], figures["misses"], figures["errors"]["missed"]) == (0, 1, 1)


def test_predictions_without_scores_work(make):
    result = evaluate(named(a=make.boxes(A, B)), named(a=make.boxes(A, B)))
    assert (result.ap, result.counts.f1, result.as_dict()["best_score"]) == (1, 1, None)
    assert "without a score" in result.notes[0]


def test_fractions_take_their_size_from_the_other_side(make):
    pixels = make.dataset(make.boxes([20, 10, 100, 50]), size=(200, 100))
    fractions = make.dataset(make.boxes([0.1, 0.1, 0.5, 0.5]), size=None, normalised=True)
    assert evaluate(pixels, fractions).ap == evaluate(fractions, pixels).ap == 1
    alone = evaluate(fractions, fractions)
    assert (alone.ap, alone.per_size) == (1, {})
    with pytest.raises(Error, match="--images"):
        evaluate(fractions, fractions, protocol="voc")
    with pytest.raises(Error, match="--images"):
        evaluate(fractions, make.dataset(pixels.shapes, size=None))


def test_labels_accepted_from_the_same_run_are_called_out(make):
    result = evaluate(named(a=make.boxes(A, B, run=[7, 0])), named(a=make.boxes(A, score=1)).replace(layer_id=7))
    assert result.notes == ("1 of 2 labels were accepted from this same run, which flatters its score.",)


def test_result_ids_from_zero_follow_the_order_of_classes_that_have_no_ids(make):
    truth = named(a=make.boxes(A, B, label=["car", "bus"]))
    results = named(a=make.boxes(A, B, label=["0", "1"], score=1)).replace(unnamed_classes="source_id")
    assert evaluate(truth, results).ap == 1
    numbered = truth.replace(classes=(LabelClass("car", source_id=1), LabelClass("bus", source_id=2)))
    result = evaluate(numbered, results)
    assert (result.ap, result.notes) == (1, ("The predicted class numbers were read as 0=car, 1=bus.",))
    assert evaluate(numbered, results, classes={"0": "car", "1": "bus"}).ap == 1


def test_likely_slips_are_pointed_out(make):
    truth, elsewhere = named(a=make.boxes(A)), named(a=make.boxes(B, score=0.9))
    assert evaluate(truth, elsewhere).notes[0].startswith("No prediction matches")
    assert "wrong way round" in " ".join(evaluate(elsewhere, truth).notes)
    with pytest.raises(Error, match="must be a number"):
        evaluate(truth, elsewhere, min_score=float("nan"))
