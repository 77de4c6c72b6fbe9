"""Run a Windows Python under Wine, with the test tools and no QGIS: `with_wine.py -m pytest`.

The first call fetches that Python from conda-forge, and its libraries as Windows wheels. Wine
itself comes from your system's packages.
"""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from with_qgis import CACHE, conda_environment, pip_install
from without_qgis import requirements

# The oldest Python that is supported, and numpy 1, which no other target tries.
PYTHON, NUMPY = "3.10", "numpy<2"
# pip picks what a package depends on for the system that it runs on, so it would skip these.
SKIPPED_BY_PIP = ["colorama", "tzdata", "exceptiongroup", "tomli"]
FOR_WINE_8 = ["rpds-py<0.18"]  # later builds need a library of Windows that it lacks


def windows_python() -> Path:
    os.environ["CONDA_SUBDIR"] = "win-64"
    prefix = conda_environment(CACHE / "windows", [f"python={PYTHON}"])
    libraries, wanted = prefix / "wheels", [*requirements(), NUMPY, *SKIPPED_BY_PIP, *FOR_WINE_8]
    stamp = libraries / "installed.txt"
    if not stamp.exists() or stamp.read_text() != str(wanted):
        shutil.rmtree(libraries, ignore_errors=True)
        wheels = ["--platform=win_amd64", f"--python-version={PYTHON}", "--only-binary=:all:"]
        wheels += ["--no-compile", "--no-warn-conflicts", f"--target={libraries}"]
        pip_install(Path(sys.executable), *wheels, *wanted)
        (prefix / "Lib" / "site-packages" / "wheels.pth").write_text("../../wheels\n")
        stamp.write_text(str(wanted))
    return prefix / "python.exe"


if __name__ == "__main__":
    if not shutil.which("wine"):
        sys.exit("This needs Wine. On Debian: apt-get install wine wine64")
    python = windows_python()
    os.environ |= {"WINEPREFIX": str(CACHE / "wine"), "WINEDEBUG": "-all"}
    os.environ["WINEPATH"] = f"Z:{python.parent / 'Library' / 'bin'}"
    subprocess.run(["wine", "winecfg", "-v", "win10"], check=True)
    # Windows's own C library, which comes with that Python. Wine's lacks complex numbers.
    os.environ["WINEDLLOVERRIDES"] = "ucrtbase=n,b"
    # Through pipes, since Python does not start under Wine where its output goes to a file.
    pipe, command = subprocess.PIPE, ["wine", str(python), *sys.argv[1:]]
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.STDOUT) as process:
        for line in process.stdout or ():
            print(line.decode(errors="replace"), end="", flush=True)
    sys.exit(process.returncode)
