"""Run the oldest Python and libraries that `pyproject.toml` allows, with no QGIS."""

import subprocess
import sys

from with_qgis import CACHE, CHECKOUT, conda_environment

if __name__ == "__main__":
    oldest = CHECKOUT / "tools" / "requirements-oldest.txt"
    prefix = conda_environment(CACHE / "oldest", ["python=3.10", "pip"], oldest)
    sys.exit(subprocess.call([prefix / "bin" / "python", *sys.argv[1:]]))
