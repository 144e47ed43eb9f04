"""The manual's Python runs, and its links lead somewhere."""

import re
from pathlib import Path

import pytest
from PIL import Image

from labelstudio_lite import Dataset, ImageRecord, Shapes, export
from labelstudio_lite.scenes import generate_scene

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "resources/starter.md", *sorted(ROOT.glob("docs/*.md"))]


def test_the_python_page_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    scene = generate_scene(3, (640, 480), 40)
    Path("flight").mkdir()
    Image.fromarray(scene.pixels).save("flight/frame.jpg", quality=93)
    truth = Dataset.from_images([(ImageRecord("frame.jpg", (640, 480)), Shapes.rotated(scene.corners, scene.labels))])
    export(truth, "truth.json", "coco", pictures="none")
    names = {}
    exec("\n".join(re.findall(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text("utf-8"), re.S)), names)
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
