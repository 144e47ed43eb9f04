"""Projects that are not beside their pictures."""

from labelstudio_lite.workflows.project.opening import open_project


def test_a_project_on_a_drive_that_is_gone_is_named(folder, tmp_path):
    file = tmp_path / "on a stick.lslite"
    with open_project(folder) as project:
        project.store.move_to(file)
    with open_project(folder) as project:
        assert (project.store.file, project.notes) == (file, [])
    moved = file.rename(tmp_path / "moved.lslite")
    with open_project(folder) as project:
        assert str(file) in project.notes[0]
    open_project(moved).close()
    with open_project(folder) as project:
        assert (project.store.file, project.notes) == (moved, [])
