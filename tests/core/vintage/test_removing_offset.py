import numpy as np
import pytest
from matching import column, events, match, plots
from tables import box, line, point, table

from feature_identity.core.data.errors import FeatureIdentityError

SHAPES = {
    "points": lambda x, y, _: point(x, y),
    "lines": lambda x, y, size: line((x, y), (x + size, y + 3)),
    "polygons": lambda x, y, size: box(x, y, x + size, y + 8),
}


def village(kind, east=0.0, north=0.0):
    random = np.random.default_rng(0)
    corners = np.mgrid[:8, :8].reshape(2, -1).T * 40 + random.uniform(0, 20, (64, 2))
    sizes = random.uniform(6, 18, 64)
    return [
        SHAPES[kind](*xy, size)
        for xy, size in zip(corners + np.array([east, north]), sizes, strict=True)
    ]


def shift(outcome):
    return (*column(outcome, "REPORT", "offset_x"), *column(outcome, "REPORT", "offset_y"))


@pytest.mark.parametrize("kind", SHAPES)
@pytest.mark.parametrize("vector", [(1.0, -0.5), (-90.0, 130.0)])
def test_the_shift_is_found_and_the_outputs_keep_their_geometry(kind, vector):
    after = table(village(kind, *vector)[1:])
    outcome = match(village(kind), after, remove_offset=True)
    assert shift(outcome) == pytest.approx(vector, abs=0.1)
    assert events(outcome) == {"retained": 63, "retired": 1}
    assert list(outcome["OUTPUT"].geometry.wkb) == list(after.geometry.wkb)
    assert list(outcome["CHANGES"].geometry.wkb) == list(table(village(kind)[:1]).geometry.wkb)


@pytest.mark.parametrize("layer", [village("polygons"), plots()])
def test_layers_that_are_not_shifted_stay_where_they_are(layer):
    outcome = match(layer, layer, remove_offset=True)
    assert events(outcome) == {"retained": len(layer)}
    assert not any(shift(outcome))


@pytest.mark.parametrize("east", [1, 12])
def test_on_a_regular_grid_the_shift_cannot_be_known(east):
    with pytest.raises(FeatureIdentityError, match="VINTAGE_OFFSET"):
        match(plots(), plots(east), remove_offset=True)


@pytest.mark.parametrize("preset", ["parcels", "buildings"])
def test_a_preset_does_not_hide_a_shift(preset):
    with pytest.raises(FeatureIdentityError, match="VINTAGE_OFFSET"):
        match(plots(), plots(12), preset=preset)
