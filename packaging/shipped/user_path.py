"""user_path.py add|remove FOLDER: change the user's PATH on Windows. NSIS would cut a long one short."""

import sys


def changed(path: str, folder: str, *, add: bool) -> str:
    """All other entries stay as they are written."""
    others = [entry for entry in path.split(";") if path and entry.rstrip("\\").lower() != folder.lower()]
    return ";".join(others + [folder] * add)


if sys.platform == "win32" and __name__ == "__main__":
    import winreg

    action, folder = sys.argv[1:]
    with winreg.CreateKey(winreg.HKEY_CURRENT_USER, "Environment") as key:
        try:
            path, kind = winreg.QueryValueEx(key, "Path")
        except FileNotFoundError:
            path, kind = "", winreg.REG_EXPAND_SZ
        winreg.SetValueEx(key, "Path", 0, kind, changed(path, folder, add=action == "add"))
