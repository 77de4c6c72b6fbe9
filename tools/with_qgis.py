"""Run a command inside a private QGIS that has this checkout as a plugin.

    python3 tools/with_qgis.py qgis_process list

The first call fetches QGIS from conda-forge into the user's cache folder. The variable `QGIS`
picks the version. Only the standard library is used here, so any Python 3.10 can start it.
"""

import fcntl
import hashlib
import os
import shutil
import subprocess
import sys
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[1]
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "feature-identity"
PLUGINS = Path("profiles", "default", "python", "plugins")
RUNTIME = ["pip", "shapely>=2", "numpy", "pyproj", "pyyaml", "libgdal-arrow-parquet"]
# Left free, the solver takes an old sqlite package, which overwrites the library that GDAL needs.
RUNTIME += ["sqlite>=3.45", "python>=3.11,<3.13"]


def conda_environment(prefix: Path, specs: list[str], requirements: Path | None = None) -> Path:
    """The folder `prefix` with these packages, built on first use and again when they change."""
    stamp = prefix / "installed.txt"
    wanted = "\n".join([*specs, requirements.read_text() if requirements else ""])
    prefix.parent.mkdir(parents=True, exist_ok=True)
    with Path(f"{prefix}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if stamp.exists() and stamp.read_text() == wanted:
            return prefix
        print(f"Setting up {prefix} ...", file=sys.stderr)
        if not stamp.exists() or not stamp.read_text().startswith("\n".join(specs)):
            shutil.rmtree(prefix, ignore_errors=True)
            script = CHECKOUT / "tools" / "conda_install.py"
            subprocess.run([_installer(), script, prefix, *specs], check=True)
        if requirements:
            pip_install(prefix / "bin" / "python", "-r", str(requirements))
        stamp.write_text(wanted)
    return prefix


def _installer() -> Path:
    """A Python with py-rattler, which installs conda packages without a conda tool."""
    folder = CACHE / "installer"
    python = folder / "bin" / "python"
    if not (folder / "ready").exists():
        subprocess.run([sys.executable, "-m", "venv", "--clear", folder], check=True)
        pip_install(python, "py-rattler==0.30.*")
        (folder / "ready").touch()
    return python


def pip_install(python: Path, *arguments: str) -> None:
    command = [str(python), "-m", "pip", "install", "--quiet", "--quiet", *arguments]
    subprocess.run(command, check=True, stdout=sys.stderr)


def _private_profile(version: str) -> Path:
    """A QGIS settings folder in which this checkout is installed and enabled."""
    name = hashlib.sha256(bytes(CHECKOUT)).hexdigest()[:12]
    root = CACHE / "settings" / f"{version}-{name}"
    profile = root / "profiles" / "default"
    link = root / PLUGINS / "feature_identity"
    if not link.is_symlink():
        shutil.rmtree(root, ignore_errors=True)
        (profile / "QGIS").mkdir(parents=True)
        (profile / "QGIS" / "QGIS3.ini").write_text("[PythonPlugins]\nfeature_identity=true\n")
        link.parent.mkdir(parents=True)
        link.symlink_to(CHECKOUT)
    return root


def main(command: list[str]) -> None:
    version = os.environ.get("QGIS") or "3.44"
    requirements = CHECKOUT / "tools" / "requirements.txt"
    specs = [f"qgis={version}", *RUNTIME]
    prefix = conda_environment(CACHE / f"qgis-{version}", specs, requirements)
    os.environ["CONDA_PREFIX"] = str(prefix)
    os.environ["PATH"] = f"{prefix / 'bin'}{os.pathsep}{os.environ['PATH']}"
    settings = _private_profile(version)
    # pytest-qgis overwrites the first of these, and tests that start QGIS put it back.
    os.environ["QGIS_CUSTOM_CONFIG_PATH"] = os.environ["PRIVATE_QGIS_SETTINGS"] = str(settings)
    # Scripts and mypy find the checkout under its package name, whatever its folder is called.
    os.environ["PYTHONPATH"] = os.environ["MYPYPATH"] = str(settings / PLUGINS)
    if not os.environ.get("DISPLAY"):
        os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
    # Activation turns PROJ's network on; offline, that yields unusable coordinates and no error.
    activate = 'for s in "$CONDA_PREFIX"/etc/conda/activate.d/*.sh; do . "$s"; done >/dev/null'
    os.execvp("bash", ["bash", "-c", f'{activate}; PROJ_NETWORK=OFF exec "$@"', "-", *command])


if __name__ == "__main__":
    main(sys.argv[1:])
