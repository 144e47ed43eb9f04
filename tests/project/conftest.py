import pytest

from labelstudio_lite.labels import Shapes
from labelstudio_lite.labels.edits import ShapeChange
from labelstudio_lite.labels.layers import LABELS, new_ids
from labelstudio_lite.workflows.project import plans


@pytest.fixture
def draw():
    def draw(project, image="a.png", left=0, label="car"):
        shape = Shapes.boxes([left, 0, left + 10, 10], label, id=new_ids(1))
        project.apply(plans.change_shapes(project, "Draw", [ShapeChange(LABELS, image, Shapes.empty(), shape)]))
        return shape

    return draw
