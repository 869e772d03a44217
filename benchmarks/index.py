"""results/README.md: a line for each page, and all their charts."""

import re
from collections.abc import Iterable
from pathlib import Path

from benchmarks.harness import table

_OPENING = """\
# Results

`make benchmarks` writes all of this folder, and `python -m benchmarks NAME` one page. Each page
ends with its method, versions and hardware. Times compare only within a page. A benchmark whose
tools (`.ci/packages.txt`) or data are not on the machine is skipped, and keeps its page.
"""


def index(folder: Path, names: Iterable[str]) -> str:
    rows, charts = [], []
    for name in names:
        path = folder / f"{name}.md"
        if not path.exists():
            rows.append((name, "Not measured."))
            continue
        page = path.read_text(encoding="utf-8")
        title = page.partition("\n")[0].removeprefix("# ")
        rows.append((f"[{name}]({path.name})", title))
        if images := re.findall(r"^!\[.*\]\(.*\.svg\)$", page, re.MULTILINE):
            charts += [f"## [{title}]({path.name})\n", *(f"{image}\n" for image in images)]
    return "\n".join([_OPENING, table(("Page", "Subject"), rows), *charts])
