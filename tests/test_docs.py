"""The manual's Python runs, and its links lead somewhere."""

import re
from pathlib import Path

import pytest
from PIL import Image

from labelstudio_lite import Dataset, ImageRecord, Shapes, export, load
from labelstudio_lite.scenes import generate_scene

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "resources/starter.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCKS = re.findall(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text("utf-8"), re.S)


def write(file, shapes):
    export(Dataset.from_images([(ImageRecord("frame.jpg", (640, 480)), shapes)]), file, "coco", pictures="none")


def test_ten_lines_find_and_fix_a_wrong_label_and_compare_two_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    boxes = [[x, 10, x + 40, 30] for x in range(0, 400, 100)]
    write("truth.json", Shapes.boxes(boxes, ["car", "van", "car", "van"]))
    write("first.json", Shapes.boxes(boxes, ["car", "car", "car", "van"], score=[0.9, 0.8, 0.7, 0.6]))
    write("second.json", Shapes.boxes(boxes[:2], "car", score=0.9))
    names = {}
    exec(BLOCKS[0], names)
    assert len(BLOCKS[0].splitlines()) <= 10
    assert names["result"].worst_images == [("frame.jpg", 3, 1, 1)]
    assert names["result"].confusions == [("van", "car", 1)]
    assert names["result"].ap < names["first"].ap == 1
    assert names["first"].versus(names["second"]) == {"both": 2, "only_this": 2, "only_other": 0, "neither": 0}
    assert "Found only by first" in Path("report.html").read_text("utf-8")
    assert load("fixed.json").per_class() == {"car": 3, "van": 1}


def test_the_rest_of_the_python_page_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    scene = generate_scene(3, (640, 480), 40)
    Path("flight").mkdir()
    Image.fromarray(scene.pixels).save("flight/frame.jpg", quality=93)
    write("truth.json", Shapes.rotated(scene.corners, scene.labels))
    names = {}
    exec("\n".join(BLOCKS[1:]), names)
    assert names["result"].ap50 > 0.5
    assert len(Path("cars.csv").read_text().splitlines()) == 1 + len(names["cars"]) > 1


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / file if file else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]
