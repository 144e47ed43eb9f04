"""The model file: one safetensors file with the weights and their `Spec`."""

from pathlib import Path

import msgspec
import safetensors.torch

from labelstudio_lite.errors import InputError
from labelstudio_lite.models.compact.network import CompactRCNN
from labelstudio_lite.models.compact.spec import METADATA_KEY, Spec


def save(model: CompactRCNN, spec: Spec, path: Path) -> None:
    """Never leaves half a file. Matrices are stored in half precision, but batch norm's tiny variances are not."""
    tensors = {
        name: (tensor.half() if tensor.ndim > 1 else tensor).contiguous().cpu()
        for name, tensor in model.state_dict().items()
    }
    temporary = path.with_name(f".{path.name}.tmp")
    temporary.write_bytes(safetensors.torch.save(tensors, {METADATA_KEY: msgspec.json.encode(spec).decode()}))
    temporary.replace(path)


def load(path: Path, spec: Spec) -> CompactRCNN:
    model = CompactRCNN(spec)
    try:
        model.load_state_dict(safetensors.torch.load_file(path))
    except RuntimeError as error:
        raise InputError(path, "the model file is damaged (its weights do not fit its architecture)") from error
    return model
