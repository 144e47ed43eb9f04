"""Exports as other tools lay them out."""

import json

import pytest

from labelstudio_lite import evaluate, formats
from labelstudio_lite.errors import Error
from labelstudio_lite.labels import Kind

PICTURE, ROW = (200, 100), "1 0.5 0.5 0.2 0.2"
COCO = {
    "categories": [{"id": 1, "name": "car"}],
    "images": [{"id": 1, "file_name": "a.jpg"}],
    "annotations": [{"image_id": 1, "category_id": 1, "bbox": [80, 40, 40, 20]}],
}
CVAT = '<annotations><image name="a.jpg" subset="Train"><box label="car" xtl="80" ytl="40" xbr="120" ybr="60"/></image>'
LAYOUTS = {
    "CVAT as COCO": {"annotations/instances_default.json": json.dumps(COCO), "images/default/a.jpg": PICTURE},
    "CVAT project": {"annotations.xml": CVAT + "</annotations>", "images/Train/a.jpg": PICTURE},
    "CVAT as Darknet": {"obj.names": "bus\ncar", "obj_Train_data/a.txt": ROW, "obj_Train_data/a.jpg": PICTURE},
    "Label Studio": {
        "classes.txt": "bus\ncar",
        "notes.json": json.dumps({"categories": COCO["categories"], "info": {}}),
        "labels/a.txt": ROW,
        "images/a.jpg": PICTURE,
    },
    "old Mac line ends": {"data.yaml": "val: x\rnames: [bus, car]\r", "labels/a.txt": ROW, "images/a.jpg": PICTURE},
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_labels_and_pictures_are_found(layout, tree):
    ((image, shapes),) = formats.read(tree(LAYOUTS[layout]))
    assert (image.name, image.size, shapes.label.tolist()) == ("a.jpg", PICTURE, ["car"])
    assert shapes.bounds[0] == pytest.approx([80, 40, 120, 60])


def test_roboflows_voc_keeps_its_outlines(tree):
    box = "<bndbox><xmin>0</xmin><xmax>40</xmax><ymin>0</ymin><ymax>30</ymax></bndbox>"
    outline = "<polygon><x1>0</x1><y1>0</y1><x2>40</x2><y2>0</y2><x3>0</x3><y3>30</y3></polygon>"
    source = tree({"a.xml": f"<annotation><object><name>car</name>{box}{outline}</object></annotation>"})
    assert formats.read(source).shapes.area.tolist() == [600]


def test_ultralytics_results_for_rotated_boxes_are_scored(tree):
    truth = tree({"classes.txt": "bus\ncar", "labels/a.txt": "1 .4 .4 .5 .3 .6 .4 .5 .5", "images/a.jpg": (100, 100)})
    result = {"image_id": "a", "category_id": 2, "score": 0.9, "rbox": [], "poly": [40, 40, 50, 30, 60, 40, 50, 50]}
    run = tree({"predictions.json": json.dumps([result])}, "run")
    assert formats.read(run).shapes.kind.tolist() == [Kind.ROTATED]
    assert evaluate(truth, run).ap == pytest.approx(1)


def test_a_yolo_model_of_visdrone_counts_from_pedestrian(tree):
    truth = tree({"annotations/a.txt": "80,40,40,20,1,4,0,0", "images/a.jpg": PICTURE})
    assert evaluate(truth, tree({"labels/a.txt": "3 0.5 0.5 0.2 0.2 0.9"}, "run")).ap == pytest.approx(1)


def test_pictures_without_labels_are_mentioned_when_data_yaml_is_opened(tree):
    files = {"images/a.jpg": PICTURE, "images/b.jpg": PICTURE, "labels/a.txt": ROW}
    source = tree(files | {"data.yaml": "train: images\nnames: [bus, car]"})
    assert "Left out: 1 picture" in formats.read(source / "data.yaml").notes[0]


def test_a_picture_that_exists_only_inside_labelmes_json_is_mentioned(tree):
    source = tree({"a.json": json.dumps({"shapes": [], "imagePath": "a.jpg", "imageData": "/9j/4AAQ"})})
    assert "imageData" in formats.read(source).notes[0]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [("set.zip", b"PK\3\4\0", "unpack it"), ("a.txt", "310 200 400 260 1\n120 50 180 90 0", "no labels in a known")],
)
def test_what_is_not_a_label_set_is_not_read_as_one(name, content, message, tree):
    with pytest.raises(Error, match=message):
        formats.read(tree({name: content}) / name)
