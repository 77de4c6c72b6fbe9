"""Small registers for tests, made as a user makes them."""

from register_files import RegisterFile, links, plots, sql
from running import memory_layer, run

from feature_identity.layers.gdal_connection import GdalConnection

__all__ = ["links", "plots", "sql"]


def create(path, layer, vintage="2020", **parameters):
    return run(
        "createregister", INPUT=memory_layer(layer), VINTAGE=vintage, REGISTER=path, **parameters
    )


def update(path, layer, vintage, **parameters):
    parameters = {"COMMIT": True, **parameters}
    current = memory_layer(layer)
    return run("updateregister", REGISTER=path, CURRENT=current, TO_VINTAGE=vintage, **parameters)


def trace(path, identifier):
    found = run("traceidentifier", REGISTER=path, IDENTIFIER=identifier)
    return found["STATUS"], found["CURRENT_IDS"]


def composed(path, start, end):
    ends = {"FROM_VINTAGE": start, "TO_VINTAGE": end}
    return run("composecrosswalk", REGISTER=path, CROSSWALK="memory:", **ends).table("CROSSWALK")


def violations(path):
    found = run("auditregister", REGISTER=path)
    rows = found.table("OUTPUT").rows()
    assert found["VIOLATION_COUNT"] == len(rows)
    return {(row["code"], row["stable_id"]) for row in rows}


def opened(path):
    return RegisterFile(path, GdalConnection).read()


def stored(path, label=""):
    return RegisterFile(path, GdalConnection).layer(label)


def street(path):
    """Four years of one street, with the pattern P{n}.

    2020  |   P1   |  P2 |  P3 |  P4 |          |  P5 |
    2021  | P6 | P7|    P8     |  P4 |  P10     |  P5 |    P1 is split, P2 and P3 merge, P10 is new
    2022  | P6 |   |    P8     |  P4 |P14 | P15 |  P5 |    P7 is retired, P10 is split
    2023  | P6 |   |    P8     |  P4 |P14 | P15 |          P5 is retired, P4 is edited
    """
    first = plots((0, 40), (40, 60), (60, 80), (80, 100), (200, 220), code=list("abcde"))
    create(path, first, KEY_FIELD="code", ID_PATTERN="P{n}", DATASET_ID="street")
    shared = [(0, 30), (40, 80), (80, 100)]
    update(path, plots(*shared, (30, 40), (100, 140), (200, 220), code=list("abdfge")), "2021")
    shared += [(100, 120), (120, 140)]
    update(path, plots(*shared, (200, 220), code=list("abdhie")), "2022")
    update(path, plots(*shared, code=list("abDhi")), "2023")
    return path
