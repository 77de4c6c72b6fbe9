"""Five years of a made-up street, in which cases are carried. Release 079039f stored them too.

2020  | a      | b | c | d | e | f | ...   nine plots, with a new GlobalID in every export
2021  a is cut, so it is `changed`, and its piece waits in a case
2022  b and c are redrawn as three, which is a second case
2023  (after a withdrawn commit) the rate of d rises
2024  nothing happens
"""

from register_files import plots

CARRY = {"on_open_cases": "carry", "current_id_field": "code", "preset": "none"}


def delivery(year):
    west = {"a": (0, 100)} if year < 2021 else {"a": (0, 60), "1": (60, 100)}
    middle = {"b": (200, 230), "c": (230, 260)}
    if year >= 2022:
        middle = {"2": (200, 220), "3": (220, 239), "4": (239, 260)}
    east = {name: (400 + 50 * n, 420 + 50 * n) for n, name in enumerate("defghi")}
    spans = west | middle | east
    return plots(
        *spans.values(),
        code=[name if name.isalpha() else None for name in spans],
        rate=[2.0 if name == "d" and year >= 2023 else 1.5 for name in spans],
        GlobalID=[f"{{{year}-0000-4000-{ord(name):04}}}" for name in spans],
    )


def first_years(register):
    register.create(delivery(2020), id_field="code")
    for year in (2021, 2022):
        register.update(delivery(year), str(year), **CARRY)
    register.update(delivery(2022).take(slice(1, None)), "draft", **CARRY)
    register.withdraw("draft", "The first plot was missing")
    for year in (2023, 2024):
        register.update(delivery(year), str(year), **CARRY)
