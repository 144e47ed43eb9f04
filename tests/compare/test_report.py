import json
import re
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from labelstudio_lite.cli import main
from labelstudio_lite.compare.crops import crops
from labelstudio_lite.compare.report import write_report
from labelstudio_lite.errors import InputError
from labelstudio_lite.labels import Shapes
from labelstudio_lite.workflows.evaluate import evaluate

HOSTILE = "<script>$\\x$ 车 &"


def pictured(dataset, file):
    return dataset.replace(images=(replace(dataset.images[0], file=file, name=f'"{HOSTILE}.png'),))


@pytest.mark.filterwarnings("error")
def test_the_page_is_self_contained_and_keeps_text_as_text(make, tmp_path):
    Image.new("RGB", (1000, 1000), "green").save(tmp_path / "a.png")
    true, predicted = (pictured(make.dataset(s.renamed({"van": HOSTILE})), tmp_path / "a.png") for s in make.scene(60))
    weaker = evaluate(true, predicted.keep_shapes(predicted.shapes.score > 0.5))
    write_report(evaluate(true, predicted), tmp_path / "r.html", against=weaker, names=(HOSTILE, "b"))
    page = (tmp_path / "r.html").read_text(encoding="utf-8")
    assert page.count("<script>") == 1
    assert "Found only by &lt;script&gt;" in page
    assert page.count("data:image/svg+xml") == 4
    assert page.count("data:image/jpeg") > 20
    assert set(re.findall(r'(?:src|href)="(\w+)', page)) == {"data"}
    assert str(tmp_path) not in page


def test_a_report_replaces_only_a_report(make, tmp_path):
    (tmp_path / "bad.png").write_text("not a picture")
    truth = pictured(make.dataset(make.boxes([0, 0, 9, 9])), tmp_path / "bad.png")
    result = evaluate(truth, truth.keep_shapes(np.array([False])))
    for _ in range(2):
        write_report(result, tmp_path / "r.html")
    assert "<b>Missed<" in (tmp_path / "r.html").read_text(encoding="utf-8")
    with pytest.raises(InputError, match="not a report"):
        write_report(result, tmp_path / "bad.png")
    assert (tmp_path / "bad.png").read_text() == "not a picture"


def test_a_crop_at_the_edge_keeps_its_outline_on_the_object(make, tmp_path):
    picture = Image.new("RGB", (1000, 1000), "blue")
    picture.paste("red", (0, 960, 60, 1000))
    picture.save(tmp_path / "a.png")
    truth = pictured(make.dataset(make.boxes([0, 960, 60, 1000])), tmp_path / "a.png")
    result = evaluate(truth, pictured(make.dataset(Shapes.empty()), None))
    [(_, crop)] = crops(result.comparison, result.findings, 100)
    red, ring = np.argwhere(np.asarray(crop.picture)[..., 0] > 127)[:, ::-1], crop.outlines[0][1]
    assert [*red.min(axis=0), *red.max(axis=0) + 1] == pytest.approx([*ring.min(axis=0), *ring.max(axis=0)], abs=1)


@pytest.fixture
def files(tmp_path):
    """Two cars; one run finds the first, and another finds both but calls them something else."""
    first, second = "10 10 50 10 50 30 10 30", "110 10 150 10 150 30 110 30"
    for name, text in {
        "labelTxt/a.txt": f"{first} car 0\n{second} car 0\n",
        "one/Task1_car.txt": f"a 0.9 {first}\n",
        "two/Task1_auto.txt": f"a 0.9 {first}\na 0.8 {second}\n",
    }.items():
        (tmp_path / name).parent.mkdir()
        (tmp_path / name).write_text(text)
    return [str(tmp_path / name) for name in ("labelTxt", "one", "two", "report.html")]


def test_the_command_names_its_protocol_beside_the_number(files, capsys):
    assert main(["evaluate", *files[:2], "--report", files[3]]) == 0
    printed = capsys.readouterr()
    assert printed.out.startswith("AP 0.5455, AP50 0.5455 (dota, rotated boxes, IoU 0.5, 11-point AP)")
    assert re.search(r"Missed +1", printed.out)
    assert files[3] in printed.err


def test_the_command_prints_one_json_object(files, capsys):
    options = ["--against", files[2], "--map", "auto=car", "--interpolation", "all", "--json"]
    assert main(["evaluate", *files[:2], *options]) == 0
    figures = json.loads(capsys.readouterr().out)
    assert (figures["protocol"], figures["AP"], figures["per_class"]["car"]["AP50"]) == ("dota", 0.5, 0.5)
    assert (figures["against"]["AP"], figures["found"]["only_other"]) == (1, 1)


@pytest.mark.parametrize(("options", "message"), [([], "No class pairs up"), (["--map", "auto"], "PREDICTED=TRUE")])
def test_the_command_refuses_in_one_line(files, capsys, options, message):
    assert main(["evaluate", files[0], files[2], *options]) == 1
    printed = capsys.readouterr()
    assert (printed.out, printed.err.count("\n"), message in printed.err) == ("", 1, True)
