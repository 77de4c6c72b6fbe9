import gc

from qgis.core import QgsProcessingContext, QgsProcessingParameterString
from qgis.gui import QgsGui
from qgis.PyQt import sip

from feature_identity.gui.rule_editor.other_settings import OtherSettings
from feature_identity.gui.rule_editor.rule_widgets import _Kind


def test_a_setting_is_read_where_only_qgis_holds_its_wrapper(provider):
    """After QGIS 4.2, the dialog makes the wrappers in C++, and no Python refers to them."""
    parameter, context = QgsProcessingParameterString("NAME", "", "Elm"), QgsProcessingContext()
    wrapper = QgsGui.processingGuiRegistry().createParameterWidgetWrapper(parameter, _Kind.Standard)
    box = wrapper.createWrappedWidget(context)
    sip.transferto(wrapper, None)
    settings = OtherSettings([wrapper])
    del wrapper
    gc.collect()
    assert settings.value("NAME") == box.text() == "Elm"
    sip.delete(settings.widgets["NAME"])
