"""Reading a page as a browser would."""

from html.parser import HTMLParser

HOSTILE = (
    "<script>alert(1)</script>",
    "\"'><img src=x onerror=alert(1)>",
    '=HYPERLINK("x","y")',
    "</title></svg></style>&amp;",
)
# All that the kit writes. None of it can run code or fetch anything.
TAGS = {
    *("html", "head", "meta", "title", "style", "body", "section", "h1", "h2", "h3", "p", "div"),
    *("span", "b", "code", "mark", "ul", "li", "table", "thead", "tbody", "tr", "th", "td"),
    *("figure", "figcaption", "svg", "g", "path", "rect", "text"),
}


class Page(HTMLParser):
    """`.text`, the `.tiles` by label, every table row in `.rows`, and `.plot(title)`."""

    def __init__(self, source):
        super().__init__()
        self.source, self.elements, self._open = source, [], []
        self.feed(source)
        assert not self._open
        self.text = " ".join(self.elements[0]["texts"])

    def handle_starttag(self, tag, attrs):
        assert tag in TAGS
        assert not any(name.startswith("on") or name in ("src", "href") for name, _ in attrs)
        element = {"tag": tag, "attrs": dict(attrs), "texts": [], "children": []}
        self.elements.append(element)
        if self._open:
            self._open[-1]["children"].append(element)
        if tag != "meta":
            self._open.append(element)

    def handle_endtag(self, tag):
        assert self._open.pop()["tag"] == tag

    def handle_data(self, data):
        for element in self._open if data.strip() else []:
            element["texts"].append(data.replace("\u00a0", " "))

    def having(self, name, value):
        return [element for element in self.elements if element["attrs"].get(name) == value]

    @property
    def tiles(self):
        (tiles,) = self.having("class", "tiles")
        return {tile["texts"][1]: tile["texts"][0] for tile in tiles["children"]}

    @property
    def rows(self):
        rows = (element for element in self.elements if element["tag"] == "tr")
        return [[" ".join(cell["texts"]) for cell in row["children"]] for row in rows]

    def plot(self, title):
        """The figures beside each bar that is not empty, by its label."""
        (svg,) = self.having("aria-label", title)
        texts = [child["texts"][-1] for child in svg["children"] if child["tag"] == "text"]
        return {label: n for label, n in zip(texts[::2], texts[1::2], strict=True) if n != "0"}
