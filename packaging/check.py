#!/usr/bin/env python3
"""Install what is in dist/ on a clean system, use it offline, upgrade it and remove it. Needs root or sudo."""

import argparse
import sys
from pathlib import Path

import product
from checks import journey, linux, suite, systems, windows
from targets import TARGETS
from tools import DIST, ROOT, say


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("system", choices=TARGETS)
    frame = suite.SHARED / "data/dota/images/P1888.png"
    parser.add_argument("frame", nargs="?", type=Path, default=frame, help="a real picture of vehicles from above")
    parser.add_argument("--gpu-wheels", type=Path, help="also try `gpu enable` with this folder of wheels")
    parser.add_argument("--tests", nargs=argparse.REMAINDER, help="run pytest under Wine instead, with these arguments")
    options = parser.parse_args()
    if options.tests is None and not options.frame.is_file():
        parser.error(f"there is no {options.frame}; name a picture of vehicles from above")
    if options.tests is not None and options.system != "windows":
        parser.error("--tests is for windows; on Linux, use `python run.py test`")
    program = product.read(ROOT)
    built = DIST / (program.setup if options.system == "windows" else program.deb)
    if options.tests is None and not built.is_file():
        parser.error(f"there is no {built}; run `python packaging/build.py {options.system}` first")
    systems.isolate()
    if options.tests is not None:
        return suite.test(program, options.tests)
    check = windows.check if options.system == "windows" else linux.check
    check(program, journey.Inputs(options.frame, options.gpu_wheels))
    say("All passed.")
    return 0


if __name__ == "__main__":
    sys.exit(main())
