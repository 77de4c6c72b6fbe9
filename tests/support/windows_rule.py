"""Windows's rule in every test on Linux: an open file cannot be renamed, replaced or deleted.

`windows_rule.c` refuses such a call and logs it, so a test fails even if the error was swallowed.
A file counts as open if the calling process or the tests' own process holds it.
"""

import hashlib
import os
import shutil
import subprocess
import sys
from pathlib import Path

SOURCE = Path(__file__).with_suffix(".c")
LOG, PROCESS = "WINDOWS_RULE_LOG", "WINDOWS_RULE_PROCESS"


def is_loaded():
    return SOURCE.stem in os.environ.get("LD_PRELOAD", "")


def restart_with_library():
    """A library can only be preloaded when a process starts."""
    from feature_identity.tools.with_qgis import CACHE

    library = CACHE / f"{SOURCE.stem}-{hashlib.sha256(SOURCE.read_bytes()).hexdigest()[:12]}.so"
    if not library.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        draft = library.with_suffix(f".{os.getpid()}")
        subprocess.run(["cc", "-shared", "-fPIC", "-O1", "-o", draft, SOURCE, "-ldl"], check=True)
        draft.replace(library)
    preloaded = f"{library} {os.environ.get('LD_PRELOAD', '')}".strip()
    os.execve(sys.executable, sys.orig_argv, os.environ | {"LD_PRELOAD": preloaded})


def can_be_loaded():
    return sys.platform == "linux" and shutil.which("cc") is not None


def taken_faults():
    """The open files that something has tried to rename or delete since the last call."""
    log = Path(os.environ[LOG])
    faults = log.read_text().splitlines()
    log.write_text("")
    return faults
