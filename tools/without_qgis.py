"""Run Python in a virtual environment that has GeoPandas and the test tools, and no QGIS."""

import subprocess
import sys

from with_qgis import CACHE, CHECKOUT, pip_install


def requirements() -> list[str]:
    listed = (CHECKOUT / "tools" / "requirements.txt").read_text().splitlines()
    wanted = [line for line in listed if not line.startswith(("#", "pytest-qgis"))]
    return [*wanted, "geopandas>=1.0", "PyYAML"]


if __name__ == "__main__":
    folder = CACHE / "plain"
    python, stamp = folder / "bin" / "python", folder / "packages.txt"
    # tobler is a peer for tests and benchmarks. PyQt6 shows what QGIS 4 will do with times.
    wanted = [*requirements(), "tobler>=0.12", "PyQt6>=6.5"]
    if not stamp.exists() or stamp.read_text() != str(wanted):
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        pip_install(python, *wanted)
        stamp.write_text(str(wanted))
    sys.exit(subprocess.call([python, *sys.argv[1:]]))
