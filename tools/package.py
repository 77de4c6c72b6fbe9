"""Write the plugin's zip: `package.py [FOLDER]`. The same files give the same bytes."""

import configparser
import sys
import zipfile
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[1]
PACKAGE = "feature_identity"
_FILES = ["__init__.py", "plugin.py", "metadata.txt", "LICENSE", "README.md", "CHANGELOG.md"]
_FOLDERS = ["algorithms", "core", "gui", "layers", "reports", "resources", "storage", "styling"]


def shipped() -> list[Path]:
    """Relative to the checkout."""
    found = [path for folder in _FOLDERS for path in (CHECKOUT / folder).rglob("*")]
    inside = [path.relative_to(CHECKOUT) for path in found if path.is_file()]
    wanted = [p for p in inside if not any(part.startswith((".", "__pyc")) for part in p.parts)]
    return sorted([*map(Path, _FILES), *wanted])


def write_zip(folder: Path) -> Path:
    metadata = configparser.ConfigParser()
    metadata.read(CHECKOUT / "metadata.txt", encoding="utf-8")
    folder.mkdir(parents=True, exist_ok=True)
    for earlier in folder.glob(f"{PACKAGE}.*.zip"):
        earlier.unlink()
    path = folder / f"{PACKAGE}.{metadata['general']['version']}.zip"
    with zipfile.ZipFile(path, "w") as archive:
        for file in shipped():
            entry = zipfile.ZipInfo(f"{PACKAGE}/{file.as_posix()}")
            entry.external_attr = 0o100644 << 16
            archive.writestr(entry, (CHECKOUT / file).read_bytes(), zipfile.ZIP_DEFLATED)
    return path


if __name__ == "__main__":
    print(write_zip(Path(sys.argv[1]) if sys.argv[1:] else CHECKOUT / "dist"))
