"""A Python that runs from any folder, with the program and all that it needs."""

import hashlib
import shutil
from pathlib import Path

import licences
import trimming
from product import Product
from targets import QT, Target
from tools import HERE, PYTHON, WORK, Word, conda_create, linked_copy, remove, run, say, stage, tool

RECIPE = ("runtime.py", "targets.py", "trimming.py", "licences.py")


def install_wheels(target: Target, root: Path, *wheels: Word) -> None:
    """pip's own --platform cannot resolve torch for another system."""
    options = ["--python-platform", target.wheels, "--only-binary", ":all:", "--target", str(root / target.site)]
    run(tool("uv"), "pip", "install", "-q", "--no-config", "--python", tool("python"), *options, *wheels)


def compile_bytecode(root: Path, *sources: Path) -> None:
    """Never checked against the source, since installers change files' times and the folder may be read-only."""
    options = ["-qq", "-f", "-j0", "--invalidation-mode", "unchecked-hash", "-s", str(root)]
    run(tool("python"), "-W", "ignore", "-m", "compileall", *options, *sources)


def libraries(target: Target, product: Product) -> Path:
    """Everything but the program itself. It is made anew only when the dependencies or the recipe change."""
    root = WORK / target.name / "libraries"
    recipe = hashlib.sha256(b"".join((HERE / name).read_bytes() for name in RECIPE)).hexdigest()
    with stage(root, "\n".join([recipe, *product.dependencies])) as stale:
        if stale:
            say("Fetching Python and the libraries")
            conda_create(root, f"python={PYTHON}", *target.conda)
            trimming.trim_python(target, root)
            install_wheels(target, root, QT, *product.dependencies)
            (root / target.uv).parent.mkdir(exist_ok=True)
            (root / target.site / "bin" / Path(target.uv).name).rename(root / target.uv)
            licences.collect(root, root / target.site)
            remove(root / "conda-meta")
            trimming.trim_wheels(root / target.site)
            say("Compiling bytecode")
            compile_bytecode(root, (root / target.site).parent)
    return root


def assemble(target: Target, product: Product, root: Path) -> Path:
    linked_copy(libraries(target, product), root)
    site = root / target.site
    run("unzip", "-q", product.wheel(), "-d", site)  # an installer would note the wheel's path on this machine
    shutil.copy(HERE / "shipped/launch.py", site / "labelstudio_lite_launch.py")
    shutil.copy(product.source / "LICENSE", root / "LICENSE.txt")
    compile_bytecode(root, site / "labelstudio_lite", site / "labelstudio_lite_launch.py")
    return root
