"""Install conda-forge packages into a folder: `conda_install.py PREFIX SPEC...`.

As with conda, the variable `CONDA_SUBDIR` names another platform than this one, such as `win-64`.
"""

import asyncio
import os
import sys
from pathlib import Path

from rattler import Platform, VirtualPackage, install, solve


async def main(prefix: Path, specs: list[str]) -> None:
    other = os.environ.get("CONDA_SUBDIR")
    platform = Platform(other) if other else Platform.current()
    records = await solve(
        ["conda-forge"],
        specs,
        platforms=[platform, "noarch"],
        virtual_packages=[] if other else VirtualPackage.detect(),
    )
    cache = prefix.parent / "packages"
    await install(records, prefix, cache_dir=cache, platform=platform, show_progress=False)


if __name__ == "__main__":
    asyncio.run(main(Path(sys.argv[1]), sys.argv[2:]))
    os._exit(0)  # rattler's threads now and then abort a Python that shuts down in the usual way
