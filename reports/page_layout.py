"""The page and its parts. It holds no script, and asks for nothing from outside itself."""

from collections.abc import Iterable, Sequence

from ..core.profile.advice import HINT, STOP, WARN
from .markup import Content, Html, tag

GOOD = "good"
_SIGNS = {STOP: "✕", WARN: "!", HINT: "i", GOOD: "✓"}
_POLICY = "default-src 'none'; style-src 'unsafe-inline'"
_STYLE = Html("""
body{font:15px/1.45 system-ui,sans-serif;color:#222;background:#fff;max-width:62rem;
margin:2rem auto;padding:0 1rem;overflow-wrap:break-word;print-color-adjust:exact}
h1{font-size:1.7rem;margin:0}h3,figcaption b{font-size:1rem}h3{margin:1.5rem 0 .3rem}
h2{font-size:1.25rem;margin:2.2rem 0 .6rem;border-bottom:1px solid #bbb}
p,ul{margin:.4rem 0}.aside{color:#595959;font-size:.88rem}
code{font:.88em ui-monospace,monospace;background:#0000000d;padding:0 .2em}
.tiles{display:flex;flex-wrap:wrap;gap:.6rem;margin:1rem 0}
.tiles div{flex:1 1 6rem;border:1px solid #ccc;border-radius:4px;padding:.5rem .7rem}
.tiles b{display:block;font-size:1.5rem;white-space:nowrap}
.notice{display:flex;gap:.7rem;border-left:5px solid;padding:.5rem .7rem;margin:.5rem 0}
.notice>b{flex:0 0 1rem;text-align:center}.notice>div{min-width:0}
.stop{border-color:#d55e00;background:#fbe9de}.warn{border-color:#e69f00;background:#fdf4e0}
.hint{border-color:#56b4e9;background:#eef7fd}.good{border-color:#009e73;background:#e5f5f1}
.plots{display:grid;grid-template-columns:repeat(auto-fill,minmax(min(21rem,100%),1fr));
gap:0 2rem}figure{margin:.8rem 0}figcaption b{display:block}
svg{display:block;width:100%;font-size:12.5px;fill:#222}.plot{max-width:32rem;overflow:visible}
.map{border:1px solid #ccc;box-sizing:border-box}
.key{margin-right:1rem;font-size:.85rem;display:inline-block}
.key svg{display:inline;width:14px;vertical-align:-2px;margin-right:.3rem}
.wide{overflow-x:auto}table{border-collapse:collapse;width:100%;font-size:.88rem;margin:.4rem 0}
th,td{text-align:left;vertical-align:top;padding:.25rem .5rem;border-bottom:1px solid #e2e2e2}
thead th{border-color:#888;vertical-align:bottom}tbody th{width:13rem}td{max-width:34rem}
.number{text-align:right;font-variant-numeric:tabular-nums}td.number{white-space:nowrap}
.pair{overflow-wrap:anywhere;min-width:5.5rem}.pair+.pair{border-top:1px dotted #bbb}
.chosen{font-weight:600;background:#f0f0f0}mark{background:#fbe3ae;font-weight:600}
@media print{body{margin:0;font-size:12px}figure,tr,.notice,.tiles{break-inside:avoid}
h2,h3{break-after:avoid}.wide{overflow:visible}}
""")


def page(title: str, subtitle: str, *content: Content) -> str:
    """The text of a whole HTML file."""
    head = tag(
        "head",
        tag("meta", charset="utf-8"),
        tag("meta", http_equiv="Content-Security-Policy", content=_POLICY),
        tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
        tag("title", title),
        tag("style", _STYLE),
    )
    body = tag("body", tag("h1", title), aside(subtitle), content)
    return f"<!DOCTYPE html>\n{tag('html', head, body, lang='en').source}\n"


def section(title: str, *content: Content) -> Html:
    return tag("section", tag("h2", title), content)


def aside(*content: Content) -> Html:
    """A paragraph in small, grey type."""
    return tag("p", content, class_="aside")


def code(text: str) -> Html:
    return tag("code", text)


def bullets(items: Iterable[Content]) -> Html:
    return tag("ul", (tag("li", item) for item in items))


def notice(level: str, headline: str, *content: Content) -> Html:
    """A coloured box. `level` is STOP, WARN, HINT or GOOD."""
    body = tag("div", tag("b", headline), " ", content)
    return tag("div", tag("b", _SIGNS[level]), body, class_=f"notice {level}")


def tiles(figures: Iterable[tuple[str, str]]) -> Html:
    """The few figures to read first, each as (label, value)."""
    boxes = (tag("div", tag("b", value), label) for label, value in figures)
    return tag("div", boxes, class_="tiles")


def side_by_side(*figures: Content) -> Html:
    return tag("div", figures, class_="plots")


def facts(rows: Iterable[tuple[str, Content]]) -> Html:
    """A table of (label, value) rows, without a heading."""
    lines = (tag("tr", tag("th", label), tag("td", value)) for label, value in rows)
    return tag("table", tag("tbody", lines))


def grid(
    heads: Sequence[str],
    rows: Iterable[Sequence[Content]],
    numbers: Sequence[int] = (),
    chosen: int | None = None,
) -> Html:
    """A table. The columns at `numbers` align right, and the row at `chosen` stands out."""

    def cells(name: str, row: Sequence[Content]) -> list[Html]:
        return [tag(name, c, class_="number" if n in numbers else None) for n, c in enumerate(row)]

    lines = (
        tag("tr", cells("td", row), class_="chosen" if n == chosen else None)
        for n, row in enumerate(rows)
    )
    table = tag("table", tag("thead", tag("tr", cells("th", heads))), tag("tbody", lines))
    return tag("div", table, class_="wide")


def captioned(title: str, caption: str, *content: Content) -> Html:
    """A figure under its title and caption."""
    heading = tag("figcaption", tag("b", title), tag("span", caption, class_="aside"))
    return tag("figure", heading, content)
