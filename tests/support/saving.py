"""The ways in which people save a table. Each takes a path and rows, and gives the file."""

import openpyxl


def as_csv(path, rows, separator=",", decimal=".", ending="\n", start=""):
    lines = (separator.join(str(cell).replace(".", decimal) for cell in row) for row in rows)
    path.with_suffix(".csv").write_bytes((start + ending.join(lines) + ending).encode())
    return path.with_suffix(".csv")


def as_workbook(path, rows):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    book.save(path.with_suffix(".xlsx"))
    return path.with_suffix(".xlsx")


SAVED = {
    "csv": as_csv,
    "excel csv": lambda path, rows: as_csv(path, rows, ";", ",", "\r\n", "\ufeff"),
    "tabs": lambda path, rows: as_csv(path, rows, "\t"),
    "empty rows": lambda path, rows: as_csv(path, [*rows, [""] * len(rows[0])]),
    "capitals": lambda path, rows: as_csv(path, [[f"{n.upper()} " for n in rows[0]], *rows[1:]]),
    "xlsx": as_workbook,
    "xlsx text": lambda path, rows: as_workbook(path, [list(map(str, row)) for row in rows]),
}
