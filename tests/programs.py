"""Other programs that tests take as a reference."""

import shutil
import subprocess

import pytest


def output_of(*command, given=None):
    if not shutil.which(command[0]):
        pytest.skip(f"{command[0]} is not installed")
    return subprocess.run(command, input=given, capture_output=True, text=True, check=True).stdout
