"""Moving weights between a network, its file, and the network that it starts from."""

from pathlib import Path

import safetensors.numpy
import safetensors.torch
import torch
from torch import Tensor

from labelstudio_lite.errors import InputError
from labelstudio_lite.labels import pair_names
from labelstudio_lite.models.taught.network import RCNN
from labelstudio_lite.models.taught.spec import Spec, Weights, read_spec


def stored(model: RCNN) -> Weights:
    """Matrices are kept in half precision, but batch norm's tiny variances are not."""
    return {
        name: (tensor.half() if tensor.ndim > 1 else tensor.clone()).contiguous().cpu().numpy()
        for name, tensor in model.state_dict().items()
    }


def restored(spec: Spec, weights: Weights) -> RCNN:
    model = RCNN(spec)
    model.load_state_dict({name: torch.from_numpy(array) for name, array in weights.items()})
    return model


def load(path: Path, spec: Spec) -> RCNN:
    try:
        return restored(spec, safetensors.numpy.load_file(path))
    except (RuntimeError, TypeError) as error:
        raise InputError(path, "the model file is damaged (its weights do not fit its architecture)") from error


def started_from(file: Path, spec: Spec) -> RCNN:
    """A network with all that fits from an ImageNet ResNet, or from one of our models of the same architecture."""
    model = RCNN(spec)
    if earlier := read_spec(file):
        given = load(file, earlier).state_dict()
        given |= _for_classes(given, earlier, model.state_dict(), spec) | _for_anchors(given, earlier, spec)
    else:
        given = {f"backbone.{name}": tensor for name, tensor in safetensors.torch.load_file(file).items()}
    model.load_state_dict(given, strict=False)
    return model


def _for_classes(given: dict[str, Tensor], earlier: Spec, own: dict[str, Tensor], spec: Spec) -> dict[str, Tensor]:
    """The background, and each class that the earlier model knew, keep their rows."""
    known = pair_names(spec.classes, earlier.classes)
    new = [0, *(1 + spec.classes.index(name) for name in known)]
    old = [0, *(1 + earlier.classes.index(name) for name in known.values())]
    rows = {name: own[name].clone() for name in ("classifier.weight", "classifier.bias")}
    for name, tensor in rows.items():
        tensor[new] = given[name][old]
    return rows


def _for_anchors(given: dict[str, Tensor], earlier: Spec, spec: Spec) -> dict[str, Tensor]:
    """Each anchor proposes what the nearest earlier one did."""
    old, new = (torch.tensor(each.anchors).log() for each in (earlier, spec))
    nearest = torch.cdist(new, old).argmin(1)
    weight, bias = (given[f"proposer.1.{part}"].unflatten(0, (len(old), -1))[nearest] for part in ("weight", "bias"))
    bias[:, 3:5] += old[nearest] - new
    return {"proposer.1.weight": weight.flatten(0, 1), "proposer.1.bias": bias.flatten()}
