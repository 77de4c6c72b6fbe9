"""A vintage's record for a data portal: DCAT 3, as JSON-LD."""

from collections.abc import Sequence
from typing import Any
from urllib.parse import quote

from .publish import File

_CONTEXT = {
    "dcat": "http://www.w3.org/ns/dcat#",
    "dct": "http://purl.org/dc/terms/",
    "spdx": "http://spdx.org/rdf/terms#",
    "xsd": "http://www.w3.org/2001/XMLSchema#",
}
_IANA = "https://www.iana.org/assignments/media-types/"
_ROLES = {
    "crosswalk": ("Crosswalk", "What became of each identifier of the vintage before."),
    "forwarding": ("Forwarding table", "From each identifier that has ended to the live ones."),
    "lineage": ("Lineage", "The runs, input digests, rules and parameters behind this vintage."),
    "quality": ("Data quality", "The completeness commission, after ISO 19157."),
}


def title(dataset_id: str, label: str) -> str:
    """What a portal calls a vintage."""
    return f"{dataset_id}, vintage {label}"


def record(
    dataset_id: str, labels: Sequence[str], files: Sequence[File], base_url: str = ""
) -> dict[str, Any]:
    """The record of the last vintage in `labels`, with each file as a distribution.

    Without `base_url`, addresses are relative to the record.
    """
    base = quote(base_url.rstrip("/") + "/", safe="%/:@?=&+,;~") if base_url else ""
    dataset = {
        "@context": _CONTEXT,
        "@id": f"{base}dcat.jsonld#dataset",
        "@type": "dcat:Dataset",
        "dct:identifier": f"{dataset_id}/{labels[-1]}",
        "dct:title": title(dataset_id, labels[-1]),
        "dct:description": f"The stable identifiers of {dataset_id}, and what became of them.",
        "dcat:version": labels[-1],
        "dcat:distribution": [_distribution(file, base) for file in files],
    }
    if len(labels) > 1:
        # It has no type, since a harvester would list anything typed as a data set of its own.
        dataset["dcat:previousVersion"] = {
            "dct:identifier": f"{dataset_id}/{labels[-2]}",
            "dcat:version": labels[-2],
        }
    return dataset


def _distribution(file: File, base: str) -> dict[str, Any]:
    name, description = _ROLES[file.role]
    return {
        "@id": f"{base}dcat.jsonld#{file.name}",
        "@type": "dcat:Distribution",
        "dct:title": f"{name} ({file.name})",
        "dct:description": description,
        "dcat:accessURL": {"@id": base + file.name},
        "dcat:downloadURL": {"@id": base + file.name},
        "dcat:mediaType": {"@id": _IANA + file.media_type},
        "dcat:byteSize": {"@type": "xsd:nonNegativeInteger", "@value": str(file.bytes)},
        "spdx:checksum": {
            "@type": "spdx:Checksum",
            "spdx:algorithm": {"@id": "spdx:checksumAlgorithm_sha256"},
            "spdx:checksumValue": {"@type": "xsd:hexBinary", "@value": file.sha256},
        },
    }
