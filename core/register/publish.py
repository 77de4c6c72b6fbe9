"""What a portal needs with a vintage: its tables, and the manifest of how they came about."""

import hashlib
import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from ..data.errors import FeatureIdentityError
from ..data.figures import numbers
from ..data.progress import warn
from ..data.table import Table
from .columns import DECISIONS, MERGE_RECORDS, WITHDRAWALS
from .history import History, Vintage, texts, up_to, withdrawals_until_next
from .open_cases import open_cases

LINEAGE_VERSION = 1
MEDIA_TYPES = {
    ".csv": "text/csv",
    ".parquet": "application/vnd.apache.parquet",
    ".json": "application/json",
    ".jsonld": "application/ld+json",
    ".xml": "application/xml",
}
_RULE_NUMBERS = ("match_radius", "records_in", "records_out", "review_pending")
_RULE_TEXTS = ("rule_name", "blocking_key", "crs")


@dataclass(frozen=True)
class File:
    """A published file, as the lineage and the DCAT record list it."""

    name: str
    role: str
    media_type: str
    bytes: int
    sha256: str

    @classmethod
    def of(cls, path: Path) -> "File":
        """Read the file for its size and digest. Its name gives its role and media type."""
        digest = hashlib.sha256()
        with path.open("rb") as stream:
            while block := stream.read(1 << 20):
                digest.update(block)
        size = path.stat().st_size
        return cls(path.name, path.stem, MEDIA_TYPES[path.suffix], size, digest.hexdigest())


def json_text(value: Any) -> str:
    """As a published JSON file holds it."""
    return json.dumps(value, indent=2, ensure_ascii=False) + "\n"


def deduplication(report: Table, vintage: Vintage) -> dict[str, Any]:
    """A deduplication's `REPORT`, as a run of the lineage."""
    report.require(["run_id", "input_digests", "parameters", *_RULE_TEXTS, *_RULE_NUMBERS])
    report = report.take(~report["run_id"].text.blank)
    counts = {name: numbers(report[name], "REPORT").tolist() for name in _RULE_NUMBERS}
    try:
        (run_id,) = set(texts(report, "run_id"))
        described = {n: json.loads(texts(report, n)[0]) for n in ("input_digests", "parameters")}
        rules: list[dict[str, Any]] = [
            {name: texts(report, name)[row] for name in _RULE_TEXTS}
            | {name: int(counts[name][row]) for name in _RULE_NUMBERS[1:]}
            | {"match_radius": radius if (radius := counts["match_radius"][row]) >= 0 else None}
            for row in range(len(report))
        ]
    except ValueError:
        raise FeatureIdentityError(
            "REPORT_INVALID",
            "REPORT is not the whole report of one deduplication. Give it as it was written, in a "
            "format that keeps long text, such as GeoPackage.",
        ) from None
    left, delivered = min(rule["records_out"] for rule in rules), vintage.delivered_count
    if left != delivered:
        warn(
            f'The deduplication in REPORT left {left:,} records, and vintage "{vintage.label}" was '
            f"delivered with {delivered:,}. So quality.xml does not vouch for the vintage. Check "
            "that it is the right report."
        )
    version = report.find("manifest_version")
    return {
        "run_id": run_id,
        "vintage": vintage.label,
        "job": "deduplication",
        "manifest_version": None if version is None else version.text.values(blank=None)[0],
        **described,
        "rules": rules,
        **({"other_delivered_count": delivered} if left != delivered else {}),
    }


def lineage(history: History, vintage: Vintage, removal: dict[str, Any] | None) -> dict[str, Any]:
    """The content of `lineage.json`, but for its files. `removal` is from `deduplication`, or None.

    It holds nothing from the next commit on, so a later commit does not change it.
    """
    vintages = up_to(history, vintage)
    listed = []
    for each in vintages:
        merges = Counter(texts(history.rows(MERGE_RECORDS, "vintage", [each.label]), "run_id"))
        cases = set(texts(history.rows(DECISIONS, "vintage", [each.label]), "case_id"))
        carried = set(texts(open_cases(history, each), "case_id"))
        optional = {"cases_carried": len(carried), "delivery_filter": each.delivery_filter}
        optional["vintage_date"] = each.vintage_date
        listed.append(
            {
                "vintage": each.label,
                "run_id": each.run_id,
                "feature_count": each.feature_count,
                "cases_decided": len(cases - carried),
                "merge_records": [
                    {"run_id": r or None, "count": n} for r, n in sorted(merges.items())
                ],
                **{name: value for name, value in optional.items() if value},
            }
        )
    if carried:
        warn(
            f'Vintage "{vintage.label}" carries {len(carried):,} open cases. Their links are '
            "ambiguous, and their new features have no identifier yet."
        )
    withdrawals = [
        {
            name: row[name]
            for name in ("vintage", "run_id", "published_at", "withdrawn_at", "reason")
        }
        for row in history.rows(WITHDRAWALS).rows()[: withdrawals_until_next(history, vintage)]
    ]
    return {
        "lineage_version": LINEAGE_VERSION,
        "dataset_id": history.dataset_id,
        "vintage": vintage.label,
        "vintages": listed,
        "runs": [*map(_run, vintages), *filter(None, [removal])],
        **({"withdrawals": withdrawals} if withdrawals else {}),
    }


def require_replaceable(earlier: Path, manifest: dict[str, Any]) -> None:
    """Refuse to replace the lineage file `earlier` if it is of another data set.

    Another vintage of the same register can be published again at any time.
    """
    try:
        held = json.loads(earlier.read_bytes())
        name, label = held["dataset_id"], held["vintage"]
    except (OSError, ValueError, LookupError, TypeError):  # it is none of ours
        return
    if name != manifest["dataset_id"]:
        raise FeatureIdentityError(
            "OUTPUT_UNSAFE",
            f'OUTPUT_FOLDER holds the published files of another data set, "{name}". Choose '
            "another folder, or delete those files first.",
        )
    if label != manifest["vintage"]:
        warn(
            f'The folder held the files of vintage "{label}", which are replaced. To have both, '
            "publish each vintage to a folder of its own."
        )


def with_files(manifest: dict[str, Any], vintage: Vintage, files: Sequence[File]) -> dict[str, Any]:
    """The lineage with its list of files."""
    joined = {"vintage": vintage.label, "run_id": vintage.run_id}
    return {**manifest, "files": [asdict(file) | joined for file in files]}


def _run(vintage: Vintage) -> dict[str, Any]:
    report = vintage.report
    return {
        "run_id": vintage.run_id,
        "vintage": vintage.label,
        "job": "vintage matching" if "from_vintage" in report else "first vintage",
        "from_vintage": report.get("from_vintage"),
        "crs": report["crs"],
        "input_digests": json.loads(report["input_digests"]),
        "parameters": json.loads(report["parameters"]),
        "counts": {name: value for name, value in report.items() if name.endswith("_count")},
    }
