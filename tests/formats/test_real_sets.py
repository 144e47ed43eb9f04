import json
from collections import Counter

import numpy as np
import pytest
from pycocotools.coco import COCO

from labelstudio_lite import formats
from labelstudio_lite.errors import Error
from labelstudio_lite.labels import Flag
from labelstudio_lite.workflows.convert import export, info

# Each source, its format, and the start of its entries in expected.json.
SETS = [
    ("aerial_cars", "yolo", ""),
    ("airport_roboflow", "dota", ""),
    ("airport_roboflow/data.yaml", "dota", ""),
    ("coco_val2014_100/instances_val2014_100.json", "coco", "instances"),
    ("cvat_rotation_masks", "cvat", ""),
    ("datumaro/cvat_dataset", "cvat", "cvat"),
    ("datumaro/yolo_dataset/yolo", "yolo", "yolo_dataset/yolo/"),
    ("datumaro/yolo_dataset/yolo/obj.data", "yolo", "yolo_dataset/yolo/"),
    ("datumaro/yolo_dataset/yolo/train.txt", "yolo", "yolo_dataset/yolo/"),
    ("datumaro/yolo_dataset/yolov8_detection/data.yaml", "yolo", "yolo_dataset/yolov8_detection/"),
    ("datumaro/yolo_dataset/yolov8_detection_with_list_of_names", "yolo", "yolo_dataset/yolov8_detection_with"),
    ("datumaro/yolo_dataset/yolov8_oriented_boxes", "yolo-obb", "yolo_dataset/yolov8_oriented"),
    ("datumaro/yolo_dataset/yolov8_segmentation", "yolo-seg", "yolo_dataset/yolov8_seg"),
    ("deepforest_geotiff", "voc", ""),
    ("dota", "dota", ""),
    ("dota/images", "dota", ""),
    ("dota_labels_only", "dota", ""),
    ("dota_task1/row_DOTA_labels", "dota", "row"),
    ("dota_task1/result_classname", "dota-task1", "result"),
    ("hituav/rotate_xml", "voc", "rotate"),
    ("hituav/normal_xml", "voc", "normal"),
    ("hituav_json_not_coco", "coco", ""),
    ("labelme", "labelme", ""),
    ("oidv4", "oid", ""),
    ("padilla_toy/gts_coco_format", "coco", "gts_coco"),
    ("padilla_toy/dets_coco_format", "coco", "dets"),
    ("padilla_toy/gts_vocpascal_format", "voc", "gts_voc"),
    ("padilla_worked_example/groundtruths", "plain", "ground"),
    ("padilla_worked_example/detections", "plain", "detections"),
    ("rolabelimg", "voc", ""),
    ("sahi_coco_results/dataset.json", "coco", "dataset"),
    ("sahi_coco_results/result.json", "coco-results", "result"),
    ("songdo/labels_hbb", "yolo", "labels_hbb"),
    ("songdo/labels_obb_gt", "yolo-obb", "labels_obb_gt"),
    ("visdrone", "visdrone", ""),
    ("visdrone_labels_only", "visdrone", ""),
    ("xanylabeling/demo.json", "labelme", "**"),
    ("xanylabeling/Annotations", "voc", "Annotations"),
    ("xanylabeling/labels", "yolo", "labels"),
    ("xanylabeling_seg/sources", "labelme", "**"),
    ("xanylabeling_seg/labels", "yolo-seg", "labels"),
    ("yolo_obb_roboflow", "yolo-obb", ""),
    ("yolo_obb_roboflow/data.yaml", "yolo-obb", ""),
]


@pytest.mark.parametrize(("source", "format", "entry"), SETS, ids=[source for source, *_ in SETS])
def test_counts_agree_with_an_independent_parser(data, source, format, entry):
    whole = json.loads((data / "expected.json").read_text())[source.split("/")[0]]
    expected = [counts for glob, counts in whole["labels"].items() if glob.startswith(entry) and "[" not in glob]
    summary = info(data / source, format=format if format == "plain" else None)
    assert summary.format == format
    assert summary.images == sum(counts["images"] for counts in expected)
    assert summary.objects == sum(counts["objects"] for counts in expected)
    per_class = sum((Counter(counts["per_class"]) for counts in expected), Counter())
    assert summary.per_class == {name or "unnamed": count for name, count in per_class.items()}
    assert summary.pictures == (summary.images if whole["image_files_present"] else 0)


def test_several_sets_are_listed(data):
    with pytest.raises(Error, match=r"(?s)3 label sets.*labels_hbb.*labels_obb.*labels_obb_gt"):
        formats.read(data / "songdo")


def test_rotated_boxes_lie_within_the_upright_ones_of_the_same_objects(data):
    rotated, upright = (formats.read(data / "hituav" / name).shapes for name in ("rotate_xml", "normal_xml"))
    assert np.median(np.abs(rotated.bounds - upright.bounds)) < 1
    songdo = [formats.read(data / "songdo" / name).shapes.xywha[:, :2] for name in ("labels_hbb", "labels_obb_gt")]
    assert np.median(np.abs(songdo[0][:, None] - songdo[1]).max(axis=2).min(axis=1)) < 3


def test_visdrone_marks_its_ignored_regions(data):
    shapes = formats.read(data / "visdrone_labels_only").shapes
    assert shapes.has(Flag.IGNORE).sum() == 6
    assert set(shapes.label[shapes.has(Flag.DIFFICULT)]) == {"others"}
    assert np.isnan(shapes.score).all()


def test_coco_keeps_every_pixel_id_box_and_area(data, tmp_path):
    source = data / "coco_val2014_100" / "instances_val2014_100.json"
    export(source, tmp_path / "out.json", "coco")
    before, after = COCO(source), COCO(tmp_path / "out.json")
    assert {key: c["name"] for key, c in before.cats.items()} == {key: c["name"] for key, c in after.cats.items()}
    for image in before.imgs:
        for old, new in zip(before.imgToAnns[image], after.imgToAnns[image], strict=True):
            assert all(old[key] == new[key] for key in ("category_id", "bbox", "area", "iscrowd"))
            assert np.array_equal(before.annToMask(old), after.annToMask(new))
