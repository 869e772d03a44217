"""Run benchmarks and write their pages."""

import compileall
import inspect
import re
import subprocess
import sys
from functools import partial
from importlib import import_module
from pathlib import Path

import click

from benchmarks.harness import FIGURES, ROOT, Unavailable, setting, timed
from benchmarks.index import index
from minspill.ir.files import write_atomically


def _available() -> list[str]:
    modules = sorted(Path(__file__).parent.glob("*.py"))
    return [
        path.stem for path in modules if re.search(r"^def run\(", path.read_text("utf-8"), re.M)
    ]


def _page(name: str, limit: float | None) -> str:
    module = import_module(f"benchmarks.{name}")
    limited = limit is not None and "limit" in inspect.signature(module.run).parameters
    tables = module.run(limit=limit) if limited else module.run()
    title, _, method = (inspect.getdoc(module) or name).partition("\n")
    command = f"python -m benchmarks {name}" + (f" --limit {limit:g}" if limited else "")
    sections = [
        f"# {title.rstrip('.')}",
        tables,
        "## Method",
        method,
        f"`{command}` on {setting()}",
    ]
    return "\n\n".join(section.strip() for section in sections if section.strip()) + "\n"


def _write(name: str, limit: float | None, into: Path) -> None:
    try:
        page, seconds = timed(partial(_page, name, limit))
    except Unavailable as reason:
        click.echo(f"{name}: skipped: {reason}", err=True)
        return
    for file, content in {**FIGURES, f"{name}.md": page}.items():
        write_atomically(into / file, content)
    click.echo(f"{into / name}.md ({seconds:.0f} s)")


@click.command()
@click.argument("names", nargs=-1, type=click.Choice(_available()))
@click.option("--limit", type=float, help="Seconds for each solve, where a benchmark takes one.")
@click.option("--into", type=click.Path(path_type=Path), default=ROOT / "results")
def main(names: tuple[str, ...], limit: float | None, into: Path) -> None:
    """Run the named benchmarks, or all, and write results/NAME.md for each."""
    into.mkdir(parents=True, exist_ok=True)
    if len(names) == 1:
        # As an install does. Where Python is told to write no bytecode, each start would compile.
        for folder in ("minspill", "frontends", "ir", "models", "solver"):
            compileall.compile_dir(ROOT / folder, quiet=1)
        _write(names[0], limit, into)
        write_atomically(into / "README.md", index(into, _available()))
        return
    # A process for each, so that none inherits the imports or the peak memory of another.
    command = [sys.executable, "-m", "benchmarks", f"--into={into}"]
    command += [] if limit is None else [f"--limit={limit}"]
    failed = [name for name in names or _available() if subprocess.call([*command, name])]
    if failed:
        raise click.ClickException(f"failed: {', '.join(failed)}")


if __name__ == "__main__":
    main()
