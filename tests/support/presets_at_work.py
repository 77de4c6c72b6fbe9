"""Small layers for the presets, and what a preset makes of them."""

from dataclasses import replace

from tables import HOST, contents, shuffled, table

from feature_identity.core.data.table import Column, Field
from feature_identity.core.dedup.job import deduplicate


def layer(fields, *records, crs="EPSG:25832"):
    """Records of a shape and the first few fields. The rest are blank."""
    made = table([record[0] for record in records], crs, feature_id=range(len(records)))
    columns = (
        Column.of(Field(name), [record[at] if at < len(record) else None for record in records])
        for at, name in enumerate(fields.split(), start=1)
    )
    return replace(made, columns=(*made.columns, *columns))


def result(manifest, records):
    """Which records merge into which, and which are left in review."""
    outcome = deduplicate(records, manifest, HOST, "test")
    again = deduplicate(shuffled(records, 1), manifest, HOST, "test")
    assert contents(again["MATCHES"]) == contents(outcome["MATCHES"])
    merged = {row["feature_id"]: int(row["survivor_id"]) for row in outcome["ABSORBED"].rows()}
    return merged, {row["feature_id"] for row in outcome["OUTPUT"].rows() if row["case_id"]}
