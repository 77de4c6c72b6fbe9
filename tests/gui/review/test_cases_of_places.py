"""A case of the `places` preset comes to the panel with its reason and a proposal."""

from qgis.core import QgsProject
from qgis.gui import QgsMapCanvas
from reviewing import Steward, added, load
from tables import point, table

from feature_identity.gui.review.panel import ReviewPanel


def test_enter_links_the_two_centres_and_leaves_their_gym(tmp_path):
    QgsProject.instance().setPresetHomePath(str(tmp_path))
    centre = "Tarnwick Community Centre"
    venues = table(
        [point(0, 0), point(9, 0), point(18, 0)],
        feature_id=[1, 2, 3],
        title=[centre, f"{centre} Gym", centre],
        address=[None, "5 Elm Road, at Oak Street", "5 Elm Road, by Alder Avenue"],
    )
    given = {"INPUT": added(venues), "PRESET": "places", "PRESET_FIELDS": "name=title;postcode="}
    review, canvas = load("deduplicate", **given)["REVIEW"], QgsMapCanvas()
    panel = ReviewPanel(canvas)
    try:
        panel.show()
        panel.review(review)
        assert panel.view.proposal(panel.state).parts == ((0, 2), (1,))
        Steward(panel).press("\r")
        (case,) = panel.state.cases.all.values()
        assert [m.answer.decision for m in case.members] == ["linked", "separate", "linked"]
    finally:
        panel.dispose()
        QgsProject.instance().clear()
