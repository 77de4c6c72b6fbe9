"""Restoring gives back the delivery, or says why it cannot."""

from dataclasses import replace

import pytest
from duplicates import layer, rule, run
from tables import HOST, contents, point

from feature_identity.core.data.errors import FeatureIdentityError
from feature_identity.core.data.table import Column
from feature_identity.core.dedup.restore import restore
from feature_identity.core.rules.rule import Merge

RULE = rule(merge=Merge("fill_nulls_from_losers", "centroid_of_group", ("lot",)))
SHAPES = [point(0, 0), point(1, 0), point(50, 0), point(51, 0)]


def tables_of(records):
    outcome = run(records, RULE)
    return [outcome[name] for name in ("OUTPUT", "ABSORBED", "MATCHES")]


@pytest.mark.parametrize(
    "names",
    [
        ["case_id", "dedup_status", "survivor_id", "lot_all"],
        ["CASE_ID", "src_case_id", "Survivor_Id", "src_survivor_id"],
        ["src_case_id", "src_survivor_id"],
    ],
)
def test_columns_named_like_ours_come_back_with_rows_in_the_order_of_their_key(names):
    own = {name: [None, f"{name} 2", f"{name} 3", None] for name in names}
    records = layer(SHAPES, fid=[1, 2, 3, 4], lot=[None, 7, 8, 9], **own)
    restored = restore(*tables_of(records), HOST)
    assert restored.names == records.names
    assert contents(restored) == contents(records)


@pytest.mark.parametrize("which", [0, 1, 2])
def test_a_table_that_lost_a_row_is_refused(which):
    tables = tables_of(layer(SHAPES, lot=1))
    tables[which] = tables[which].take([0])
    with pytest.raises(FeatureIdentityError, match="RESTORE_MISMATCH"):
        restore(*tables, HOST)


@pytest.mark.parametrize(
    "text",
    [
        '{"geometry":"01010',
        "[1]",
        '{"geometry":"zz","identifier":"id"}',
        '{"attributes":{"lot":"x"},"identifier":"id"}',
    ],
)
def test_an_edited_merge_record_is_refused(text):
    output, absorbed, matches = tables_of(layer(SHAPES, lot=1))
    edited = (
        Column.filled(c.field, text, 2) if c.name == "replaced" else c for c in matches.columns
    )
    with pytest.raises(FeatureIdentityError, match="RESTORE_MISMATCH"):
        restore(output, absorbed, replace(matches, columns=tuple(edited)), HOST)
