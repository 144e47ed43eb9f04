"""run.py, with every program that it would start replaced by a record of the call."""

import importlib.util
from pathlib import Path

import pytest


class Programs:
    """Stands in for subprocess.call. A command fails if it contains one of the phrases in `failing`."""

    def __init__(self):
        self.lines, self.folders, self.failing = [], [], set()

    def __call__(self, command, cwd=None, **_):
        self.lines.append(" ".join(command))
        self.folders.append(cwd)
        return 3 if any(phrase in self.lines[-1] for phrase in self.failing) else 0

    def count(self, phrase):
        return sum(phrase in line for line in self.lines)


@pytest.fixture
def programs():
    return Programs()


@pytest.fixture
def run(tmp_path_factory, monkeypatch, programs):
    spec = importlib.util.spec_from_file_location("run", Path(__file__).parents[1] / "run.py")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    module.ROOT, module.LINUX = tmp_path_factory.mktemp("checkout"), True
    module.has_library, module.has_font, module.is_root = lambda name: True, lambda: True, lambda: False
    (module.ROOT / "pyproject.toml").write_text("first")
    python = Path(module.venv_program("python"))
    python.parent.mkdir(parents=True)
    python.touch()
    monkeypatch.setattr(module.subprocess, "call", programs)
    monkeypatch.setattr(module.shutil, "which", lambda name: name == "apt-get")
    return module


def test_installs_again_only_when_pyproject_changes(run, programs):
    assert run.main(["demo"]) == run.main(["demo"]) == 0
    assert programs.count("--editable") == 1
    (run.ROOT / "pyproject.toml").write_text("second")
    run.main(["demo"])
    assert programs.count("--editable") == 2


def test_the_dev_install_serves_the_demo_but_not_the_reverse(run, programs):
    for command in ("demo", "test", "demo", "test"):
        run.main([command])
    installs = [line.split("version-check ")[1] for line in programs.lines if "pip install" in line]
    assert installs == ["--editable .", "--editable .[dev]", "--no-deps ultralytics"]


def test_a_failed_install_is_reported_and_tried_again(run, programs, capsys):
    programs.failing = {"--editable"}
    assert run.main(["demo"]) == 1
    assert "pip install --editable ." in capsys.readouterr().err
    assert not programs.lines[-1].endswith("demo")
    programs.failing = set()
    assert run.main(["demo"]) == 0
    assert programs.count("--editable") == 2


def test_other_commands_run_in_the_callers_folder_and_own_standard_output(run, programs, capsys):
    programs.failing = {"--json"}
    assert run.main(["info", "flight", "--json"]) == 3
    assert programs.lines[-1] == f"{run.venv_program('labelstudio-lite')} info flight --json"
    assert programs.folders[-1] is None
    assert capsys.readouterr().out == ""


def test_checks_stop_at_the_first_failure(run, programs):
    programs.failing = {"-m mypy"}
    assert run.main(["test"]) == 3
    assert (programs.count("-m ruff"), programs.count("-m pytest")) == (2, 0)


def test_extra_arguments_reach_only_pytest(run, programs):
    assert run.main(["test", "-k", "boxes"]) == 0
    assert programs.lines[-1].endswith("-m pytest -k boxes")
    assert programs.count("-k boxes") == 1


def test_without_ensurepip_another_pip_fills_the_venv(run, programs):
    programs.failing = {"import pip", "-m ensurepip"}
    assert run.main(["demo"]) == 0
    assert programs.count("-m pip --python") == 1


def test_without_any_pip_the_venv_package_is_named(run, programs, monkeypatch, capsys):
    programs.failing = {"import pip", "-m ensurepip", "-m pip --python", "sudo"}
    with monkeypatch.context() as patch:
        patch.setattr(run.importlib.util, "find_spec", lambda name: None)
        assert run.main(["demo"]) == 1
    assert "sudo apt-get install -y --no-install-recommends python3." in capsys.readouterr().err


@pytest.mark.parametrize(
    ("manager", "line"),
    [
        ("apt-get", "sudo apt-get install -y --no-install-recommends fonts-dejavu-core libxcb-cursor0"),
        ("dnf", "sudo dnf install -y dejavu-sans-fonts 'libxcb-cursor.so.0()(64bit)'"),
        ("pacman", "sudo pacman -S --needed --noconfirm ttf-dejavu xcb-util-cursor"),
        ("zypper", "sudo zypper --non-interactive install dejavu-fonts 'libxcb-cursor.so.0()(64bit)'"),
        ("other", "libxcb-cursor.so.0, a font"),
    ],
)
def test_without_permission_the_line_is_printed_and_not_run(run, programs, monkeypatch, capsys, manager, line):
    run.has_library, run.has_font = lambda name: name != "libxcb-cursor.so.0", lambda: False
    monkeypatch.setattr(run.shutil, "which", lambda name: name == manager)
    programs.failing = {"sudo -n true"}
    run.main(["demo"])
    assert line in capsys.readouterr().err
    assert programs.count("cursor") == 0


@pytest.mark.parametrize("root", [True, False])
def test_with_permission_qt_libraries_are_installed_for_the_window_only(run, programs, capsys, root):
    run.has_library, run.is_root = lambda name: name != "libEGL.so.1", lambda: root
    run.main(["predict", "photos", "out.json"])
    assert programs.count("apt-get") == 0
    programs.failing = {"apt-get update"}
    run.main(["demo"])
    (install,) = [line for line in programs.lines if line.endswith("libegl1")]
    assert install.startswith("sudo -n") != root
    assert "missing" not in capsys.readouterr().err
