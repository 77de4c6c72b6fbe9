"""Takes the manual's pictures, of the demo town, in the real QGIS window on a display of its own.

python3 tools/with_qgis.py python tools/screenshots.py
"""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

TOOLS = Path(__file__).resolve().parent
IMAGES = TOOLS.parent / "docs" / "images"
ON_OWN_DISPLAY = ["xvfb-run", "--auto-servernum", "--server-args=-screen 0 1600x1000x24 -dpi 96"]
# Left alone, QGIS fetches a font and its news as it starts.
SETTINGS = """\
[PythonPlugins]
feature_identity=true
processing=true
[fonts]
downloadMissingFonts=false
[core]
NewsFeed\\httpsfeedqgisorg\\disabled=true
[app]
news-feed\\items\\httpsfeedqgisorg\\disabled=true
"""


def window_command(folder: Path, script: Path) -> list[str]:
    """Runs `script` in a QGIS whose new profile, in `folder`, has this checkout installed."""
    profile = folder / "profiles" / "default"
    (profile / "python" / "plugins").mkdir(parents=True)
    (profile / "python" / "plugins" / "feature_identity").symlink_to(TOOLS.parent)
    (profile / "QGIS").mkdir()
    (profile / "QGIS" / "QGIS3.ini").write_text(SETTINGS)
    options = ["--profiles-path", str(folder), "--code", str(script)]
    return ["qgis", "--nologo", "--noversioncheck", *options]


def main() -> None:
    if not shutil.which("xvfb-run"):
        sys.exit("The screenshots need xvfb-run. On Debian or Ubuntu: apt install xvfb xauth")
    IMAGES.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([sys.executable, TOOLS / "demo.py", folder], check=True)
        shutil.copy(Path(folder, "demo.png"), IMAGES)
        command = window_command(Path(folder), TOOLS / "screenshots_scenes.py")
        variables = os.environ | {"QT_QPA_PLATFORM": "xcb", "TOWN": folder, "IMAGES": str(IMAGES)}
        subprocess.run([*ON_OWN_DISPLAY, *command], env=variables, cwd=folder, check=True)


if __name__ == "__main__":
    main()
