"""Agreement with the scripts that researchers publish from."""

import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from labelstudio_lite.compare.measures import overlap
from labelstudio_lite.labels import Flag
from labelstudio_lite.workflows.evaluate import evaluate


def random_coco(seed, polygons):
    """Few distinct scores and positions, so that both tie. There are crowds, empty images and shuffled ids."""
    random = np.random.default_rng(seed)
    images = random.permutation(40)[:5].tolist()

    def annotation(image_ids):
        x, y = (8 * random.integers(0, 4, 2)).tolist()
        w, h = random.choice([24, 32, 40, 96, 104], 2).tolist()
        row = {"image_id": int(random.choice(image_ids)), "category_id": int(random.choice([2, 2, 2, 7]))}
        if polygons:
            points = np.array([x, y, x + w, y, x + w, y + h, x, y + h]) + random.uniform(-6, 6, 8)
            row["segmentation"] = [points.round(2).tolist()]
        return row | {"bbox": [x, y, w, h]}

    truth = [annotation(images[:4]) | {"id": index + 1} for index in range(random.integers(1, 30))]
    for row in truth:
        row["iscrowd"] = int(row["id"] > 1 and random.random() < 0.15)
        row["area"] = row["bbox"][2] * row["bbox"][3] * float(random.choice([1, 1, 0.6]))
    results = [annotation(images[1:]) | {"score": float(random.choice([0.3, 0.6, 0.9]))} for _ in range(60)]
    content = {
        "images": [{"id": image, "file_name": f"{image}.jpg", "width": 120, "height": 110} for image in images],
        "categories": [{"id": 7, "name": "van"}, {"id": 2, "name": "car"}, {"id": 3, "name": "unused"}],
        "annotations": truth,
    }
    return content, results


@pytest.mark.parametrize("shape", ["box", "polygon"])
@settings(max_examples=40)
@given(seed=st.integers(0, 100_000))
def test_ties_crowds_and_empty_images_as_in_pycocotools(tmp_path_factory, pycocotools_figures, twelve, shape, seed):
    truth, results = random_coco(seed, shape == "polygon")
    folder = tmp_path_factory.mktemp("coco")
    (folder / "truth.json").write_text(json.dumps(truth))
    (folder / "results.json").write_text(json.dumps(results))
    result = evaluate(folder / "truth.json", folder / "results.json", shape=shape)
    assert twelve(result) == pycocotools_figures(truth, results, "bbox" if shape == "box" else "segm")


COCO = "coco_val2014_100/instances_val2014_100.json"


@pytest.mark.parametrize(
    ("truth", "results", "shape", "ap", "ap50"),
    [
        (COCO, "coco_val2014_100/results/instances_val2014_fakebbox100_results.json", None, 0.504581, 0.696973),
        (COCO, "coco_val2014_100/results/instances_val2014_fakesegm100_results.json", "polygon", 0.319545, 0.562288),
        ("sahi_coco_results/dataset.json", "sahi_coco_results/result.json", None, 0.071954, 0.184978),
    ],
)
def test_real_coco_files(data, pycocotools_figures, twelve, truth, results, shape, ap, ap50):
    result = evaluate(data / truth, data / results, shape=shape)
    assert (result.protocol, result.ap, result.ap50) == (
        "coco",
        pytest.approx(ap, abs=1e-6),
        pytest.approx(ap50, abs=1e-6),
    )
    content = (json.loads((data / name).read_bytes()) for name in (truth, results))
    assert twelve(result) == pycocotools_figures(*content, "segm" if shape else "bbox")


def test_dota_devkit(data):
    result = evaluate(data / "dota_task1/row_DOTA_labels", data / "dota_task1/result_classname")
    assert result.protocol == "dota"
    assert result.per_class["large-vehicle"]["AP50"] == pytest.approx(0.876831, abs=1e-6)
    assert result.per_class["small-vehicle"]["AP50"] == 0


@pytest.mark.parametrize(
    ("iou", "interpolation", "ap"),
    [(0.3, None, 0.24569), (0.3, "11", 0.26840), (0.5, None, 0.02222), (0.5, "11", 0.0303)],
)
def test_padillas_worked_example(data, iou, interpolation, ap):
    folder = data / "padilla_worked_example"
    result = evaluate(
        folder / "groundtruths",
        folder / "detections",
        format="plain",
        protocol="voc",
        iou=iou,
        interpolation=interpolation,
    )
    assert result.ap == pytest.approx(ap, abs=1e-5)


def area_under(hits, objects, points=None):
    true = np.cumsum(hits)
    recall, precision = true / objects, true / np.arange(1, len(hits) + 1)
    levels = recall[np.array(hits, dtype=bool)] if points is None else points
    return sum(precision[recall >= level].max(initial=0) for level in levels) / (objects if points is None else 11)


@given(st.integers(0, 10_000), st.sampled_from(["dota", "voc"]))
def test_dota_and_voc_against_a_plain_loop(make, seed, protocol):
    true, predicted = (shapes.replace(label="car") for shapes in make.scene(40, seed, side=90))
    true = true.replace(flags=np.where(np.arange(40) % 5, 0, Flag.DIFFICULT))
    overlaps, hits, taken = overlap(predicted, true, matrix=True), [], set()
    for row in np.argsort(-predicted.score, kind="stable"):
        best = overlaps[row].argmax()
        if overlaps[row, best] < 0.5:
            hits.append(False)
        elif not true.flags[best]:
            hits.append(best not in taken)
            taken.add(best)
    expected = area_under(hits, 32, np.arange(0, 1.1, 0.1) if protocol == "dota" else None)
    assert evaluate(make.dataset(true), make.dataset(predicted), protocol=protocol).ap == pytest.approx(expected)


@given(st.integers(0, 10_000))
def test_visdrones_regions_against_a_painted_mask(make, seed):
    random = np.random.default_rng(seed)
    xywh = np.hstack([random.integers(0, 40, (44, 2)), random.integers(0, 20, (44, 2))])
    painted = np.zeros((70, 70))
    for x, y, w, h in np.maximum(1, xywh[:4]):
        painted[y : y + h + 1, x : x + w + 1] = 1
    kept = [painted[y + 1 : y + h + 1, x + 1 : x + w + 1].mean() < 0.5 for x, y, w, h in np.maximum(1, xywh[4:])]
    shapes = make.boxes(*np.hstack([xywh[:, :2], xywh[:, :2] + xywh[:, 2:]]), flags=[Flag.IGNORE] * 4 + [0] * 40)
    result = evaluate(make.dataset(shapes), make.dataset(shapes[4:]), protocol="visdrone")
    assert result.comparison.counted[4:].tolist() == (result.comparison.place >= 0).tolist() == kept
