"""HTML and SVG in which every plain string is escaped."""

import html
import json
from collections.abc import Iterable, Sequence
from typing import TypeAlias

Content: TypeAlias = str | Iterable["Content"] | None


class Markup(str):
    """Text that is already markup."""


def joined(*contents: Content) -> Markup:
    return Markup("".join(map(_rendered, contents)))


def _rendered(content: Content) -> str:
    if isinstance(content, Markup):
        return content
    if isinstance(content, str):
        return html.escape(content, quote=False)
    return joined(*content or ())


def tag(name: str, *contents: Content, **attributes: object) -> Markup:
    """`tag("p.note", text_anchor="end")` has the class `note` and the attribute `text-anchor`."""
    name, *classes = name.split(".")
    pairs = {"class": " ".join(classes) or None, **attributes}
    written = "".join(
        f' {key.replace("_", "-")}="{html.escape(_spelled(value))}"'
        for key, value in pairs.items()
        if value is not None
    )
    return Markup(f"<{name}{written}>{joined(*contents)}</{name}>")


def _spelled(value: object) -> str:
    return f"{value:.1f}" if isinstance(value, float) else str(value)


def data(value: object) -> Markup:
    """JSON for the page's script. With no `<` in it, no name can close the element."""
    text = json.dumps(value, separators=(",", ":")).replace("<", "\\u003c")
    return tag("script", Markup(text), type="application/json")


def table(header: Sequence[str], rows: Iterable[Sequence[Content | int]]) -> Markup:
    head = tag("thead", tag("tr", (tag("th", name) for name in header)))
    return tag("table", head, tag("tbody", (tag("tr", map(_cell, row)) for row in rows)))


def _cell(content: Content | int) -> Markup:
    return tag("td.number", f"{content:,}") if isinstance(content, int) else tag("td", content)


def card(title: str, *contents: Content) -> Markup:
    return tag("section.card", tag("h3", title), *contents)
