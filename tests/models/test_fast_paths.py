import copy

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torchvision.models import resnet18
from torchvision.ops import MultiScaleRoIAlign

from labelstudio_lite.models import hardware
from labelstudio_lite.models.detector import ModelChoice
from labelstudio_lite.models.stock.pooling import RowPool


@given(st.integers(0, 999), st.sampled_from([7, 14]), st.integers(1, 4), st.integers(0, 12))
def test_row_pooling_gives_what_roi_align_gives(seed, bins, levels, count):
    torch.manual_seed(seed)
    features = {str(level): torch.randn(2, 3, 64 >> level, 96 >> level) for level in range(4)}
    # From less than a cell to more than the picture, and partly outside it.
    starts, sides = torch.rand(count, 2) * 400 - 30, torch.rand(count, 1).mul(8).exp() * torch.rand(count, 2)
    regions = list(torch.cat([starts, starts + sides], 1).tensor_split(2))
    original, sizes = MultiScaleRoIAlign(list(features)[:levels], bins, 2), [(250, 380)] * 2
    wanted = original(features, regions, sizes)
    torch.testing.assert_close(RowPool(original)(features, regions, sizes), wanted, atol=2e-4, rtol=0)


@pytest.mark.parametrize(("narrow", "error"), [(False, 1e-4), (True, 0.06)])
def test_a_fast_network_stays_near_the_plain_one(narrow, error, device):
    torch.manual_seed(0)
    model, images = torch.nn.Sequential(*list(resnet18().children())[:6]), torch.rand(2, 3, 64, 64)
    with torch.no_grad():
        model(images)  # moves the statistics of its batch norms
        wanted = model.eval()(images)
    runner = hardware.Runner(copy.deepcopy(model), ModelChoice(device=device, narrow=narrow))
    with runner.running() as fast:
        found = fast(images.to(runner.device)).cpu()
    assert not any(isinstance(part, torch.nn.BatchNorm2d) for part in fast.modules())
    assert (found - wanted).norm() / wanted.norm() < (error if device == "cpu" else 0.06)
