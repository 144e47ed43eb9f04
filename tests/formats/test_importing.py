import json

import pytest

from labelstudio_lite import export, formats, import_labels, info, load
from labelstudio_lite.errors import Error, InputError
from labelstudio_lite.labels import Dataset, ImageRecord, Shapes
from labelstudio_lite.labels.edits import ShapeChange
from labelstudio_lite.labels.layers import LABELS, new_ids
from labelstudio_lite.workflows.project import plans
from labelstudio_lite.workflows.project.opening import open_project

PICTURES = dict.fromkeys(("a.jpg", "b.jpg", "c.jpg"), (100, 50))
CAR = "0 0.5 0.5 0.2 0.2\n"


def draw(folder, image, label, *, done=False):
    with open_project(folder) as project:
        shape = Shapes.boxes([1, 2, 11, 12], label, id=new_ids(1))
        project.apply(plans.change_shapes(project, "Draw", [ShapeChange(LABELS, image, Shapes.empty(), shape)]))
        if done:
            project.apply(plans.mark(project, image, done=True))


def contents(source, **options):
    return {image.name: shapes.label.tolist() for image, shapes in load(source, **options)}


@pytest.fixture
def flight(tree):
    return tree(PICTURES, "flight")


@pytest.fixture
def labels(tree):
    return tree({"a.txt": CAR, "b.txt": "", "classes.txt": "car"})


def test_fractions_take_their_size_from_the_project(flight, labels):
    assert import_labels(flight, labels).new_classes == ("car",)
    assert contents(flight) == {"a.jpg": ["car"], "b.jpg": []}
    assert load(flight).shapes.bounds.tolist() == [pytest.approx([40, 20, 60, 30])]


def test_adding_keeps_the_persons_work_and_doubles_nothing(flight, labels):
    draw(flight, "a.jpg", "mine")
    first, again = import_labels(flight, labels), import_labels(flight, labels)
    assert (first.added, again.added, again.duplicates) == (1, 0, 1)
    assert contents(flight)["a.jpg"] == ["mine", "car"]


def test_replacing_touches_only_the_imported_images_and_can_be_undone(flight, labels):
    for image in PICTURES:
        draw(flight, image, "mine")
    with open_project(flight) as project:
        assert import_labels(project, labels, replace=True).removed == 2
        assert contents(project) == {"a.jpg": ["car"], "b.jpg": [], "c.jpg": ["mine"]}
        project.undo()
        assert project.class_names == ["mine"]
    assert contents(flight) == {image: ["mine"] for image in PICTURES}


def test_predictions_get_a_layer_of_their_own(flight, tree):
    draw(flight, "a.jpg", "car")
    plan = import_labels(flight, tree({"b.txt": "0 0.5 0.5 0.2 0.2 0.9"}, "run 7"))
    assert (plan.layer.name, plan.layer.role) == ("run 7", "predictions")
    assert contents(flight) == {"a.jpg": ["car"]}
    assert contents(flight, role="predictions") == {"b.jpg": ["car"]}


def test_a_results_list_finds_its_images_and_classes_by_imported_ids(flight, tree):
    truth = {"images": [{"id": 8, "file_name": "b.jpg"}], "categories": [{"id": 5, "name": "bus"}], "annotations": []}
    found = [{"image_id": 8, "category_id": 5, "bbox": [1, 1, 5, 5], "score": 0.5}]
    folder = tree({"truth.json": json.dumps(truth), "found.json": json.dumps(found)})
    import_labels(flight, folder / "truth.json")
    import_labels(flight, folder / "found.json")
    assert contents(flight, layer="found") == {"b.jpg": ["bus"]}


def test_bad_input_leaves_the_project_as_it_was(flight, tree):
    draw(flight, "a.jpg", "mine")
    before = {file: file.read_bytes() for file in flight.iterdir()}
    source = tree({"a.txt": CAR + "0 nan 0.5 0.2 0.2"})
    with pytest.raises(InputError, match=r"a\.txt.*line 2"):
        import_labels(flight, source, replace=True)
    with pytest.raises(Error, match=r"other\.jpg"):
        import_labels(flight, Dataset.from_images([(ImageRecord("other.jpg"), Shapes.boxes([1, 1, 2, 2], "car"))]))
    assert {file: file.read_bytes() for file in flight.iterdir()} == before
    assert import_labels(flight, source, skip_bad=True).added == 1


def test_parts_of_a_flight_merge(flight, tree):
    draw(flight, "a.jpg", "car", done=True)
    for name, label in (("b.jpg", "bus"), ("c.jpg", "car")):
        part = tree({name: PICTURES[name]}, f"part {name[0]}")
        draw(part, name, label, done=True)
        import_labels(flight, part)
    assert contents(flight) == {"a.jpg": ["car"], "b.jpg": ["bus"], "c.jpg": ["car"]}


def test_unfinished_work_is_merged_and_stays_unfinished(flight, tree):
    draw(flight, "a.jpg", "car", done=True)
    part = tree(PICTURES, "part")
    draw(part, "b.jpg", "bus", done=True)
    draw(part, "c.jpg", "half")
    import_labels(flight, part)
    assert contents(flight) == {"a.jpg": ["car"], "b.jpg": ["bus"]}
    assert contents(flight, unfinished=True)["c.jpg"] == ["half"]


def test_export_takes_finished_work_and_says_what_it_left_out(flight, tmp_path):
    draw(flight, "a.jpg", "car")
    draw(flight, "b.jpg", "car")
    assert export(flight, tmp_path / "out", "dota").images == 2
    draw(flight, "a.jpg", "bus", done=True)
    account = export(flight, tmp_path / "out", "dota")
    assert contents(tmp_path / "out") == {"a.jpg": ["car", "bus"]}
    assert "--unfinished" in account.notes[0]


@pytest.mark.parametrize("format", ["yolo", "coco", "masks", "crops"])
def test_an_export_inside_the_folder_does_not_join_it(format, tree):
    folder = tree(PICTURES | {"a.txt": CAR, "classes.txt": "car", "more/d.jpg": (100, 50)})
    for dest in ("export", "more"):
        export(folder, folder / dest, format)
    with open_project(folder) as project:
        assert project.images == [*PICTURES, "more/d.jpg"]
    assert len(formats.find(folder)) == 1
    if format in formats.READERS:
        assert info(folder / "export").pictures == 1
    with pytest.raises(InputError, match="would pass for new ones"):
        export(folder, folder, format)


def test_a_folder_of_nothing_but_an_export_opens_as_one(flight, tmp_path):
    draw(flight, "a.jpg", "car")
    export(flight, tmp_path / "exports/first", "dota")
    assert contents(tmp_path / "exports") == {"a.jpg": ["car"]}
