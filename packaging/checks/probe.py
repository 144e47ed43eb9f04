"""probe.py window|models: run by the installed Python, to load what trimming might have broken."""

import importlib
import importlib.util
import io
import os
import pkgutil
import subprocess
import sys
import tempfile
from pathlib import Path

import labelstudio_lite

# y = Relu(x), for one float.
ONNX_MODEL = bytes.fromhex(
    "08083a330a0c0a0178120179220452656c751201675a0f0a0178120a0a08080112040a020801620f0a0179120a0a08080112040a020801"
    "42040a00100d"
)


def import_modules(*parts: str) -> None:
    modules = pkgutil.walk_packages(labelstudio_lite.__path__, "labelstudio_lite.")
    names = [module.name for module in modules if module.name.split(".")[1] in parts]
    for name in names:
        importlib.import_module(name)
    loaded = [getattr(module, "__dict__", {}).get("__file__") or "" for module in list(sys.modules.values())]
    for file in loaded:
        if file.startswith(sys.prefix) and file.endswith(".py"):
            flags = Path(importlib.util.cache_from_source(file)).read_bytes()[4]
            assert flags == 1, f"{file} came without bytecode"
    print(f"{len(names)} modules of {', '.join(parts)}, all from bytecode")


def window() -> None:
    import_modules("gui", "cli", "workflows", "formats", "compare", "imagery")
    import bz2, ctypes, lzma, sqlite3, ssl, xml.parsers.expat  # noqa: E401, F401, I001

    import av
    import numpy as np
    import rasterio
    import uv
    from matplotlib.figure import Figure

    assert av.Codec("h264", "r") and av.Codec("hevc", "r")
    for kind in ("png", "svg"):
        Figure().add_subplot(title="θ").figure.savefig(io.BytesIO(), format=kind)  # type: ignore[union-attr]
    with tempfile.TemporaryDirectory() as folder:
        size = {"width": 8, "height": 8, "count": 1, "dtype": "uint16", "transform": rasterio.Affine.scale(2)}
        with rasterio.open(file := Path(folder, "карта.tif"), "w", crs="EPSG:32617", compress="lzw", **size) as raster:
            raster.write(np.ones((1, 8, 8), np.uint16))
        with rasterio.open(file) as raster:
            assert raster.read().sum() == 64 and raster.crs.to_epsg() == 32617
        subprocess.run([uv.find_uv_bin(), "venv", "-q", "--python", sys.executable, f"{folder}/venv"], check=True)
        python = "Scripts/python.exe" if os.name == "nt" else "bin/python"
        subprocess.run([f"{folder}/venv/{python}", "-c", "import ctypes, sqlite3, ssl"], check=True)
    print("PyAV, matplotlib, rasterio, uv venv")


def models() -> None:
    import_modules("models")
    import numpy as np
    import onnxruntime
    import timm
    import torch
    import torchvision
    import transformers

    [answer] = onnxruntime.InferenceSession(ONNX_MODEL).run(None, {"x": np.array([-1], np.float32)})
    assert answer == 0
    pixels = torch.rand(1, 3, 64, 64)
    with torch.inference_mode():
        timm.create_model("resnet18").eval()(pixels)
        torchvision.models.detection.maskrcnn_resnet50_fpn(
            weights_backbone=None, min_size=64, max_size=64, rpn_post_nms_top_n_test=4
        ).eval()(pixels)
        transformers.Sam2Model(transformers.Sam2Config()).get_image_wide_positional_embeddings()
    assert transformers.AutoModelForObjectDetection and transformers.AutoImageProcessor
    print("onnxruntime, timm, Mask R-CNN, SAM 2")


if __name__ == "__main__":
    {"window": window, "models": models}[sys.argv[1]]()
