"""Tables as statistics offices publish them, and as Windows and spreadsheets save them.

The layouts are the offices'. The places and figures are made up.
"""

import csv
import io
from dataclasses import replace

import openpyxl
import pytest
from qgis.core import (
    QgsField,
    QgsProcessingContext,
    QgsProcessingException,
    QgsProcessingFeatureSource,
    QgsVectorLayer,
)
from qgis.PyQt.QtCore import QMetaType
from running import memory_layer, run
from tables import UTM, contents, table

from feature_identity.core.data.errors import FeatureIdentityError
from feature_identity.core.data.table import Kind
from feature_identity.layers.location import Location
from feature_identity.layers.read.source import sheet_source, source_of
from feature_identity.tools.layer_files import read_file, read_layer

RECORDS = [["01001", "Föhr, Stadt", "120"], ["01002", "Évreux", "30"], ["01003", "Côte", "7"]]
BODY = '01001,"Föhr, Stadt",120\n01002,Évreux,30\n01003,Côte,7\n'
# Each has the text above and below the records, and the headings of the code and the figure.
LAYOUTS = {
    "clean": ("code,name,people\n", "", "code", "people"),
    "title and notes": (
        '"People, by ward",,\n,,\n\ncode,name,people\n,,\n',
        "\nSource: the census\n* provisional\nAsk at the desk, or write to us.\n",
        "code",
        "people",
    ),
    "ACS": (
        "GEO_ID,NAME,B01003_001E,\nGeography,Geographic Area Name,Estimate!!Total,\n",
        "",
        "GEO_ID",
        "B01003_001E",
    ),
    "Destatis": (
        "Tabelle: 12411-0015,,\nBevölkerung: Kreise,,\n,,31.12.2021\n,,Anzahl\n",
        '__________\n"© Statistisches Bundesamt, 2024"\nStand: 01.02.2024 / 10:00:00\n',
        "field_1",
        "31.12.2021",
    ),
    "Nomis": (
        '\nUsual residents\n"Units   :",Persons\n"date    :",2021\n\nmnemonic,ward,2021\n\n',
        '\n"Records were swapped between areas, to protect people."\n',
        "mnemonic",
        "2021",
    ),
    "INSEE": (
        "Population en 2018\nCommunes\n©Insee   Source : RP2018\n\n"
        "Code géographique,Libellé,Population en 2018\nCODGEO,LIBGEO,P18_POP\n",
        "",
        "CODGEO",
        "P18_POP",
    ),
}


def as_text(suffix, delimiter, encoding):
    def save(path, rows):
        with path.with_suffix(suffix).open("w", encoding=encoding, newline="") as stream:
            csv.writer(stream, delimiter=delimiter).writerows(rows)
        return path.with_suffix(suffix)

    return save


def as_workbook(path, *sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for year, rows in enumerate(sheets, 2020):
        sheet = book.create_sheet(str(year))
        for row in rows:
            sheet.append([int(c) if c.isdigit() and c[0] != "0" else c or None for c in row])
    book.save(path.with_suffix(".xlsx"))
    return path.with_suffix(".xlsx")


SAVED = {
    "UTF-8": as_text(".csv", ",", "utf-8"),
    "Windows-1252": as_text(".csv", ";", "cp1252"),
    "Unicode text": as_text(".txt", "\t", "utf-16"),
    "XLSX": as_workbook,
}


def rows_of(text):
    return list(csv.reader(io.StringIO(text)))


def cells(path, *headings, drop_labels=True):
    read = sheet_source(Location.of_file(path)).read(None, headings, drop_labels)
    return read.names, [[str(value or "") for value in row.values()] for row in read.rows()]


def written(tmp_path, text):
    (path := tmp_path / "in.csv").write_text(text, encoding="utf-8")
    return path


@pytest.mark.parametrize("form", SAVED)
@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_published_table_is_moved_as_the_clean_one(tmp_path, layout, form):
    above, below, code, figure = LAYOUTS[layout]
    path = SAVED[form](tmp_path / "in", rows_of(above + BODY + below))
    assert cells(path, code)[1] == cells(path)[1] == RECORDS
    links = table(predecessor_id=[row[0] for row in RECORDS], successor_id=list("aab"))
    given = {"CROSSWALK": memory_layer(links), "ID_FIELD": code, "SUM_FIELDS": [figure]}
    moved = run("applycrosswalk", INPUT=path, **given)
    assert (moved.table("OUTPUT")[figure].tolist(), moved["UNRESOLVED_COUNT"]) == ([150, 7], 0)


def test_headings_that_span_columns_take_each_columns_label(tmp_path):
    path = written(tmp_path, "Title;;;;\n;2020;;2021;\n;m;f;m;f\n01;1;2;3;4\n02;5;6;7;8\n")
    assert cells(path)[0] == ["field_1", "2020 m", "2020 f", "2021 m", "2021 f"]


@pytest.mark.parametrize(
    "text",
    [
        "code,n\nA1,withheld\nA2,5\nA3,6\n",
        "code,n\nXX,NA\nA2,5\nA3,6\n",
        "code,n\n,5\nA2,5\nA3,6\n",
        "code,n\nA1,4\nA2,5\n\nA3,\n",
        "code,n\nNorth Ward,4\nSouth Ward,5\nOld Town Ward,\n",
        "code,n\nWard: 1,4\nWard: 2,5\nWard: 3,\n",
        "code,n\nA1,4\nA2,5\n\nAll of the wards,9\n",
        "state,n\nCA,4\nCODE,5\nNY,6\n",
        "#,street\n#101,Elm\n#102,Oak\n103,Ash\n",
        "name\nAnn Lee\nBo\nThe Old Mill Inn\n",
    ],
)
def test_no_record_is_taken_for_a_header_a_label_or_a_note(tmp_path, text):
    header, *records = filter(None, rows_of(text))
    assert cells(written(tmp_path, text), "code") == (header, records)


def test_a_csv_file_headed_with_a_number_sign_gives_all_its_rows(tmp_path):
    path = written(tmp_path, "#,street\n#101,Elm\n#102,Oak\n#103,Ash\n#104,Yew\n105,Fir\n")
    assert run("deduplicate", INPUT=path)["INPUT_COUNT"] == 5


def test_a_workbook_with_a_sheet_for_each_year_is_refused_until_one_is_chosen(tmp_path):
    years = [[["code", "n"], ["a", str(n)], ["b", "1"]] for n in (5, 6)]
    path = as_workbook(tmp_path / "in", *years)
    with pytest.raises(QgsProcessingException, match=r'sheets "2020", "2021".*layername=2020'):
        run("deduplicate", INPUT=path)
    assert read_file(path, "2021")["n"].tolist() == [6, 1]
    with_notes = as_workbook(tmp_path / "other", [["About", "this"], ["By", "us"]], years[1])
    assert cells(with_notes, "code")[1] == [["a", "6"], ["b", "1"]]


def delimited(path, options="geomType=none"):
    return QgsVectorLayer(f"{path.as_uri()}?type=csv&{options}", "in", "delimitedtext")


def test_figures_come_through_a_delimited_text_layer_as_they_were_typed(tmp_path):
    layer = delimited(written(tmp_path, "code;n\n01;1.250\n02;2.400\n"), "delimiter=;")
    source = source_of(layer, QgsProcessingFeatureSource(layer, QgsProcessingContext()))
    assert source.read(headings=["code"]).rows()[0] == {"code": "01", "n": "1.250"}


@pytest.mark.parametrize("code", ["01234", "+4930", "12E3", "12345678901234567890"])
def test_a_code_that_looks_like_a_number_is_written_as_it_came(tmp_path, code):
    path = written(tmp_path, f"code,n,x,y\n{code},1,500000,5500000\n99,2,500100,5500000\n")
    output = run("deduplicate", INPUT=delimited(path, f"xField=x&yField=y&crs={UTM}")).table(
        "OUTPUT"
    )
    assert output["code"].tolist() == [code, "99"]
    assert output["n"].field.kind is Kind.INTEGER


@pytest.mark.parametrize("opened_by", ["ogr", "delimitedtext"])
def test_a_filter_and_a_virtual_field_hold_for_the_right_rows(tmp_path, opened_by):
    path = written(tmp_path, 'code,name\n01,"a\nb"\n\n02,c\n,\n03,d\n')
    layer = QgsVectorLayer(str(path)) if opened_by == "ogr" else delimited(path)
    layer.setSubsetString("name <> 'c'")
    layer.addExpressionField("upper(name)", QgsField("loud", QMetaType.Type.QString))
    assert [(row["code"], row["loud"]) for row in read_layer(layer).rows()] == [
        ("01", "A\nB"),
        ("03", "D"),
    ]


@pytest.mark.parametrize(
    ("columns", "options"),
    [
        ("x,y\n1,2\n-0.1,1e+3\n,", "xField=x&yField=y"),
        ("x,y,z,m\n1,2,3,4", "xField=x&yField=y&zField=z&mField=m"),
        ('x,y\n"1,5","2,25"', "xField=x&yField=y&decimalPoint=,"),
        ('g,d\n"CIRCULARSTRING (0 0, 1 1, 2 0)",2024-02-29', "wktField=g"),
        ('g,t\n"MULTIPOINT ((1 2))",2024-03-31T10:00:00Z\nPOINT (1 2),', "wktField=g"),
        ("1,2,true,10:00:00\n3,4,false,", "useHeader=no&xField=field_1&yField=field_2"),
        ("skip,me\nx,y,t\n1,2, a ", "skipLines=1&trimFields=yes&xField=x&yField=y"),
    ],
)
def test_a_delimited_text_layer_is_read_as_qgis_shows_it(tmp_path, columns, options):
    lines = "".join(f"{line},k\n" for line in columns.splitlines())
    layer = delimited(written(tmp_path, lines), f"{options}&crs={UTM}")
    source = source_of(layer, QgsProcessingFeatureSource(layer, QgsProcessingContext()))
    assert source.sheet is not None
    assert contents(source.read()) == contents(replace(source, sheet=None).read())


def test_a_quotation_mark_that_never_closes_is_refused(tmp_path):
    with pytest.raises(FeatureIdentityError, match=r"Line 3 .* quotation mark"):
        cells(written(tmp_path, 'code,name\n1,5" pipe\n2,"Elm\n3,Oak\n'), "code")


def test_thousands_points_in_a_workbooks_text_are_not_taken_for_decimals(tmp_path):
    rows = [["code", "n", "area"], ["a", "91.113", "1.428,2"], ["b", "833", "56,7"]]
    links = memory_layer(table(predecessor_id=["a", "b"], successor_id=["z", "z"]))
    given = {"CROSSWALK": links, "ID_FIELD": "code", "SUM_FIELDS": ["n"]}
    moved = run("applycrosswalk", INPUT=as_workbook(tmp_path / "in", rows), **given)
    assert moved.table("OUTPUT")["n"].tolist() == [91_946]
    alone = as_workbook(tmp_path / "alone", [row[:2] for row in rows])
    with pytest.raises(QgsProcessingException, match="DECIMAL_MARK"):
        run("applycrosswalk", INPUT=alone, **given)


def test_figures_may_be_typed_in_wide_digits(tmp_path):
    path = written(tmp_path, "code,n\na,\uff15\uff16\uff0e\uff15\nb,2\n")
    links = memory_layer(table(predecessor_id=["a", "b"], successor_id=["z", "z"]))
    moved = run("applycrosswalk", INPUT=path, CROSSWALK=links, ID_FIELD="code", SUM_FIELDS=["n"])
    assert moved.table("OUTPUT")["n"].tolist() == [58.5]


def test_a_table_that_starts_in_the_second_column_loses_its_notes(tmp_path):
    above, below, code, _ = LAYOUTS["Nomis"]
    rows = [["", *row] for row in rows_of(above + BODY + below)]
    assert cells(as_workbook(tmp_path / "in", rows), code)[1] == RECORDS


def test_names_of_groups_above_the_headings_are_no_header(tmp_path):
    path = written(tmp_path, "Details,,Place,\nname,kind,lon,lat\nElm,tree,10.5,50.5\n")
    read = read_file(path)
    assert (read.names, len(read)) == (["name", "kind", "lon", "lat"], 1)


def test_an_empty_file_is_named_as_such(tmp_path):
    with pytest.raises(FeatureIdentityError, match="Is its file empty"):
        sheet_source(Location.of_file(written(tmp_path, ""))).read().require(["code"])
