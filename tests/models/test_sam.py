from pathlib import Path

import numpy as np
import pytest
import torch
import transformers
from hypothesis import given
from hypothesis import strategies as st

from labelstudio_lite.errors import InputError
from labelstudio_lite.geometry import overlap
from labelstudio_lite.labels import ImageRecord, Kind, Shapes
from labelstudio_lite.models import downloads
from labelstudio_lite.models.detector import ModelChoice
from labelstudio_lite.models.sam import client, network, prompts, tracing
from labelstudio_lite.models.sam.prompts import Prompt, Window
from labelstudio_lite.progress import silent
from labelstudio_lite.workflows.sources import load

SIDE = 128


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    """The folder of a random SAM 2, and the model that was saved there."""
    torch.manual_seed(0)
    widths, spread = [8, 16, 32, 64], {"initializer_range": 0.2}
    stages = {"blocks_per_stage": [1, 1, 2, 1], "embed_dim_per_stage": widths, "global_attention_blocks": [3]}
    vision = transformers.Sam2VisionConfig(
        backbone_config=transformers.Sam2HieraDetConfig(hidden_size=8, image_size=[SIDE] * 2, **stages, **spread),
        backbone_channel_list=widths[::-1],
        backbone_feature_sizes=[[SIDE // step] * 2 for step in (4, 8, 16)],
        fpn_hidden_size=32,
        **spread,
    )
    config = transformers.Sam2Config(
        vision_config=vision,
        prompt_encoder_config={"hidden_size": 32, "image_size": SIDE},
        mask_decoder_config={"hidden_size": 32, "mlp_dim": 32, "dynamic_multimask_via_stability": False},
        **spread,
    )
    model = transformers.Sam2Model(config).eval()
    model.save_pretrained(folder := tmp_path_factory.mktemp("sam"))
    return folder, model


@pytest.mark.parametrize("box", [None, (220, 130, 290, 200)])
def test_the_network_gives_what_transformers_gives(tiny, box, device, monkeypatch):
    monkeypatch.setattr(network, "BAND", 24)
    pixels, window = np.random.default_rng(0).integers(0, 255, (300, 400, 3), np.uint8), Window(200, 100, SIDE)
    values = torch.tensor((pixels[100:228, 200:328] - network.MEAN) / network.DEVIATION).permute(2, 0, 1)[None]
    asked = {"input_points": torch.tensor([[[[39.5, 49.5], [9.5, 19.5]]]]), "input_labels": torch.tensor([[[1, 0]]])}
    if box:  # as SAM 2's own predictor does, which pads the prompt once
        asked["input_points"] = torch.cat([torch.tensor([[[[19.5, 29.5], [89.5, 99.5]]]]), asked["input_points"]], 2)
        asked["input_labels"] = torch.tensor([[[2, 3, 1, 0]]])
    with torch.no_grad():
        wanted = tiny[1](values, multimask_output=False, **asked).pred_masks[0, 0, 0].numpy()

    ours = network.Network(tiny[0], ModelChoice(device=device, exact=True), silent)
    found = ours.decode(
        ours.encode(pixels[window.top :, window.left :][: window.side, : window.side], window.side),
        window,
        Prompt(((240, 150, True), (210, 120, False)), box),
    )
    assert found == pytest.approx(wanted, abs=1e-3 * wanted.std().item())


def test_another_kind_of_model_or_a_mistyped_folder_is_named(tmp_path):
    transformers.ResNetConfig().save_pretrained(tmp_path)
    with pytest.raises(InputError, match="a resnet model, not SAM 2"):
        network.Network(tmp_path, ModelChoice(), silent)
    with pytest.raises(InputError, match="missing: this is neither"):
        client.Segmenter(tmp_path / "missing")


@given(st.tuples(*[st.integers(1, 9000)] * 2), st.tuples(*[st.floats(0, 1)] * 4), st.sampled_from([256, 1024]))
def test_any_prompt_has_a_window_that_holds_it(size, shares, side):
    bounds = (np.sort(np.reshape(shares, (2, 2)), axis=0) * size).ravel()
    window = prompts.window_for(bounds, min(side, max(size)), size)
    assert (bounds[:2] >= window[:2]).all() and (bounds[2:] <= np.add(window[:2], window.side)).all()


@pytest.mark.parametrize(("view", "side"), [((0, 0, 3840, 2160), 1024), ((900, 500, 1100, 650), 256)])
def test_clicks_in_view_need_only_what_was_encoded_ahead(view, side):
    ahead = prompts.windows_in(view, view[:2], (3840, 2160))
    assert {window.side for window in ahead} == {side}
    for point in np.random.default_rng(0).uniform(view[:2], view[2:], (50, 2)):
        assert prompts.window_for(np.tile(point, 2), side, (3840, 2160), ahead) in ahead


def test_specks_go_unless_they_were_clicked():
    logits = np.full((64, 64), -1, np.float32)
    logits[10:40, 10:40], logits[20:22, 20:22], logits[50:53, 50:53] = 1, -1, 1
    clicks = (160, 160, True), (184, 184, False), (306, 306, True)
    plain, clicked = (
        tracing.trace(logits, Window(100, 100, 256), Prompt(clicks[:count]), (999, 999)) for count in (1, 3)
    )
    assert (plain.bounds, len(plain.interiors)) == ((140, 140, 260, 260), 0)
    assert sorted(len(part.interiors) for part in clicked.geoms) == [0, 1]


def test_real_weights_fit_real_cars(data, device):
    if not downloads.cached_folder(client.DEFAULT_MODEL):
        pytest.skip("SAM 2's weights have not been downloaded")
    file = Path(data, "songdo/images/04433.jpg")
    truth = load(data / "songdo/labels_obb_gt/04433.txt", images=file.parent).shapes
    truth = truth[truth.centred_in([(1700, 1100, 2500, 1500)])][:6]
    asked = [Prompt(((x, y, True),)) for x, y in truth.corners.mean(axis=1).tolist()]
    with client.Segmenter(device=device) as segmenter:
        clicked = Shapes.polygons(segmenter.outline(ImageRecord(file.name, file=file), asked), "").as_kind(Kind.ROTATED)
        tight = segmenter.tighten(ImageRecord(file.name, file=file), truth.as_kind(Kind.BOX), Kind.ROTATED)
    assert len(truth) >= 3
    assert min(np.median(overlap.iou(found.corners, truth.corners)) for found in (clicked, tight)) > 0.8
