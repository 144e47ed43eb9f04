#!/usr/bin/env python3
"""Build the last commit's installers into dist/. Runs on Debian or Ubuntu, with micromamba on the PATH."""

import argparse

import build_linux
import build_windows
import product
from targets import TARGETS
from tools import DIST, WORK, need, say


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("system", choices=TARGETS)
    parser.add_argument("--quick", action="store_true", help="compress less, for trying things out")
    options = parser.parse_args()
    need({"rsvg-convert": "librsvg2-bin", "unzip": "unzip"})
    DIST.mkdir(exist_ok=True)
    build = build_windows.build if options.system == "windows" else build_linux.build
    for file in build(product.committed(WORK / options.system / "source"), quick=options.quick):
        say(f"{file}: {file.stat().st_size / 1e6:.0f} MB")


if __name__ == "__main__":
    main()
