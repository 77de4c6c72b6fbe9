"""The completeness commission of a vintage: ISO 19157, in the XML of ISO 19157-2."""

import re
from collections.abc import Sequence
from typing import Any
from xml.etree.ElementTree import Element, SubElement, indent, tostring  # nosec B405

_ISO = "http://standards.iso.org/iso"
_NAMESPACES = {
    "xmlns:mdq": f"{_ISO}/19157/-2/mdq/1.0",
    "xmlns:mcc": f"{_ISO}/19115/-3/mcc/1.0",
    "xmlns:gco": f"{_ISO}/19115/-3/gco/1.0",
}
_CODE_LISTS = {
    "mcc": "https://schemas.isotc211.org/19115/-3/mcc/1.0/codelists.xml",
    "mdq": "https://schemas.isotc211.org/19157/-2/mdq/1.0/codelists.xml",
}
# Measure 4, "number of duplicate feature instances", counts exact copies only.
_MEASURE_CODE, _MEASURE = "2", "number of excess items"
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def commission(title: str, removal: dict[str, Any] | None) -> str:
    """The XML, with an element for each rule of `removal`. None reads as "not evaluated"."""
    root = Element("mdq:DQ_DataQuality", _NAMESPACES)
    scope = _path(root, "mdq:scope/mcc:MD_Scope")
    _code(scope, "mcc:level", "mcc:MD_ScopeCode", "dataset")
    _text(scope, "mcc:levelDescription/mcc:MD_ScopeDescription/mcc:dataset", title)
    if removal is None:
        _statement(_element(root), "Not evaluated: no deduplication report was given.")
    for rule in removal["rules"] if removal else ():
        element, removed = _element(root), rule["records_in"] - rule["records_out"]
        method = _path(element, "mdq:evaluationMethod/mdq:DQ_FullInspection")
        _text(method, "mdq:evaluationMethodDescription", _method(rule, removal or {}))
        _code(
            method, "mdq:evaluationMethodType", "mdq:DQ_EvaluationMethodTypeCode", "directInternal"
        )
        # The measure counts what is still in the vintage. While cases are open, nobody knows that.
        if (other := (removal or {}).get("other_delivered_count")) is not None:
            left = f"The vintage has {other} records, so it is not the layer that the run left."
        elif pending := rule["review_pending"]:
            left = f"Cases left open for review, which may hold more: {pending}."
        else:
            left = "The rule finds none among those that are left."
            _path(element, "mdq:result/mdq:DQ_QuantitativeResult/mdq:value/gco:Record").text = "0"
        _statement(
            element,
            f"{removed} of {rule['records_in']} delivered records were duplicates, and were "
            f"removed before publication. {left}",
        )
    indent(root)
    return '<?xml version="1.0" encoding="UTF-8"?>\n' + tostring(root, "unicode") + "\n"


def _element(root: Element) -> Element:
    element = _path(root, "mdq:report/mdq:DQ_CompletenessCommission")
    measure = _path(element, "mdq:measure/mdq:DQ_MeasureReference")
    identifier = _path(measure, "mdq:measureIdentification/mcc:MD_Identifier")
    _text(identifier, "mcc:code", _MEASURE_CODE)
    _text(identifier, "mcc:codeSpace", "ISO 19157")
    _text(measure, "mdq:nameOfMeasure", _MEASURE)
    _text(measure, "mdq:measureDescription", "Features of the vintage that repeat another one.")
    return element


def _method(rule: dict[str, Any], removal: dict[str, Any]) -> str:
    key, radius = rule["blocking_key"], rule["match_radius"]
    declared: Sequence[dict[str, Any]] = removal["parameters"].get("rules", ())
    tests = [r["spatial"]["predicate"] for r in declared if r["name"] == rule["rule_name"]]
    blocking = f"{key}. Records that differ in it were never compared" if key else "none"
    reach = (
        f"none. Geometries had to pass the rule's test {''.join(tests)}".strip()
        if radius is None
        else f"{radius:.10g}, measured in {rule['crs']}. Records further apart were never compared"
    )
    return (
        f'Rule "{rule["rule_name"]}" of run {removal["run_id"]}. Blocking key: {blocking}. '
        f"Radius: {reach}. Duplicates beyond these limits could not be found, and are not counted."
    )


def _statement(element: Element, text: str) -> None:
    _text(element, "mdq:result/mdq:DQ_DescriptiveResult/mdq:statement", text)


def _path(parent: Element, tags: str) -> Element:
    for tag in tags.split("/"):
        parent = SubElement(parent, tag)
    return parent


def _text(parent: Element, tags: str, text: str) -> None:
    _path(parent, f"{tags}/gco:CharacterString").text = _NOT_IN_XML.sub("\ufffd", text)


def _code(parent: Element, role: str, tag: str, value: str) -> None:
    prefix, _, name = tag.partition(":")
    listed = {"codeList": f"{_CODE_LISTS[prefix]}#{name}", "codeListValue": value}
    SubElement(_path(parent, role), tag, listed).text = value
