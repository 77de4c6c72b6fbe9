"""Copy the plugin into the user's own QGIS profile, and switch it on: `install.py [PROFILE]`."""

import os
import re
import shutil
import sys
from pathlib import Path

from package import CHECKOUT, PACKAGE, shipped


def settings_folders() -> list[Path]:
    """Those of each QGIS that this user has started, else the one that QGIS 3 will use."""
    if custom := os.environ.get("QGIS_CUSTOM_CONFIG_PATH"):
        return [Path(custom)]
    home = Path.home()
    usual = {"win32": os.environ.get("APPDATA"), "darwin": home / "Library/Application Support"}
    data = Path(usual.get(sys.platform) or os.environ.get("XDG_DATA_HOME") or home / ".local/share")
    flatpak = home / ".var/app/org.qgis.qgis/data"
    known = [root / "QGIS" / name for root in (data, flatpak) for name in ("QGIS3", "QGIS4")]
    return [folder for folder in known if folder.is_dir()] or known[:1]


def install(profile: Path) -> Path:
    target = profile / "python" / "plugins" / PACKAGE
    if CHECKOUT.is_relative_to(target.resolve()):
        return target
    if target.is_symlink():
        target.unlink()
    elif (target / ".git").exists():
        sys.exit(f"{target} is a git checkout, and was left alone. Move it away first.")
    shutil.rmtree(target, ignore_errors=True)
    for file in shipped():
        (target / file).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(CHECKOUT / file, target / file)
    return target


def switch_on(settings: Path) -> None:
    """As text, since Python's own parser would rewrite Qt's other settings."""
    text = settings.read_text("latin-1") if settings.exists() else ""
    text = re.sub(rf"(?m)^{PACKAGE}=(true|false)\n", "", text)
    if "[PythonPlugins]\n" not in text:
        text += "\n[PythonPlugins]\n"
    settings.parent.mkdir(parents=True, exist_ok=True)
    text = text.replace("[PythonPlugins]\n", f"[PythonPlugins]\n{PACKAGE}=true\n")
    settings.write_text(text, "latin-1")


if __name__ == "__main__":
    for folder in settings_folders():
        chosen = folder / "profiles" / (sys.argv[1] if sys.argv[1:] else "default")
        print(f"Installed in {install(chosen)}")
        maker = "qgis.org" if sys.platform == "darwin" else "QGIS"
        switch_on(chosen / maker / ("QGIS4.ini" if folder.name == "QGIS4" else "QGIS3.ini"))
    print("Start QGIS, and look for Feature Identity in the Processing Toolbox.")
