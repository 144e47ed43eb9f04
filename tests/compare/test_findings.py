from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from labelstudio_lite.compare.findings import Verdict, worst_images
from labelstudio_lite.labels import Kind, Shapes
from labelstudio_lite.workflows.evaluate import compare, evaluate, on_equal_terms


def test_each_type_of_error(make):
    cars = [[x, 50, 40, 10, 0] for x in (100, 200, 300, 400, 500)]
    truth = make.dataset(make.rotated(*cars), classes=["car", "van"])
    guesses = {
        Verdict.MATCH: cars[0],
        Verdict.DUPLICATE: [101, 50, 40, 10, 0],
        Verdict.WRONG_CLASS: cars[1],
        Verdict.WRONG_ANGLE: [300, 50, 40, 10, 70],
        Verdict.BADLY_PLACED: [420, 50, 40, 10, 0],
        Verdict.BACKGROUND: [700, 700, 40, 10, 0],
    }
    labels = ["van" if verdict == Verdict.WRONG_CLASS else "car" for verdict in guesses]
    predictions = make.dataset(make.rotated(*guesses.values(), label=labels, score=np.linspace(0.9, 0.4, 6)))
    findings = evaluate(truth, predictions, min_score=0).findings
    assert findings.verdict.tolist() == [*guesses, *[Verdict.MISSED] * 4]
    assert findings.truth.tolist() == [0, 0, 1, 2, 3, -1, 1, 2, 3, 4]
    assert findings.prediction[6:].tolist() == [2, 3, 4, -1]
    assert findings.angle[3] == pytest.approx(70)
    assert findings.confusion(2).tolist() == [[1, 1, 3], [0, 0, 0], [4, 0, 0]]
    assert findings.worst_first()[[0, -1]].tolist() == [1, 0]


@given(st.integers(0, 1000), st.sampled_from(["coco", "dota", "voc", "visdrone"]), st.floats(0.05, 1), st.floats(0, 1))
def test_every_view_counts_the_same(make, seed, protocol, iou, score):
    true, predicted = zip(make.scene(40, seed, side=200), make.scene(5, seed + 1), strict=True)
    result = compare(make.dataset(*true), make.dataset(*predicted), protocol=protocol, any_threshold=True).at(
        iou, score
    )
    counts, errors, matrix = result.counts, result.errors, result.findings.confusion(2)
    assert (errors.pop("missed"), sum(errors.values())) == (counts.misses, counts.false_positives)
    assert np.trace(matrix) == counts.matches
    assert matrix[:2].sum() == 45
    assert matrix[:, :2].sum() == (Shapes.concat(predicted).score >= score).sum()
    direct = evaluate(make.dataset(*true), make.dataset(*predicted), protocol=protocol, iou=iou, min_score=score)
    assert (direct.counts, direct.errors) == (counts, result.errors)


def test_the_best_score_has_the_best_f1(make):
    true, predicted = make.scene(150)
    result = evaluate(make.dataset(true), make.dataset(predicted))
    f1 = [result.at(0.5, score).counts.f1 for score in result.f1_curve.score]
    assert f1 == pytest.approx(result.f1_curve.f1)
    assert result.counts.f1 == max(f1)


def test_images_rank_by_errors_and_runs_by_what_they_find(make):
    boxes = make.boxes(*([x, 0, x + 10, 10] for x in (0, 20, 40, 60)))
    truth = make.dataset(boxes[:1], boxes)
    first, second = (evaluate(truth, make.dataset(boxes[:1], boxes[rows])) for rows in ([0, 1], [2]))
    assert worst_images(first.outcome).tolist() == [1, 0]
    assert first.versus(second) == {"both": 1, "only_this": 2, "only_other": 1, "neither": 1}


def test_two_runs_are_compared_as_the_shape_that_both_have(make):
    true = make.rotated([50, 50, 40, 10, 45])
    runs = [partial(evaluate, make.dataset(true), make.dataset(shapes)) for shapes in (true, true.as_kind(Kind.BOX))]
    assert [(run.comparison.protocol.shape, run.ap) for run in on_equal_terms(runs)] == [("box", 1), ("box", 1)]
