"""`minspill atoms`. A run with nothing to do loads neither the reader nor a solver."""

from pathlib import Path
from typing import Any

import click

from minspill.commands import _options as shared
from minspill.commands._atoms_cache import Cache
from minspill.frontends.atoms.inputs import native_path, shown
from minspill.ir.errors import InputError, Location


def _root_and_settings(
    unity_root: str | None, metadata: str | None, values: dict[str, Any]
) -> tuple[Path, dict[str, Any]]:
    sources = values["setting_source"]
    if bool(unity_root) == bool(sources):
        raise click.UsageError("give either --unity-root or --source")
    values = values | {"target": "atoms", "setting_source": sources[1:]}
    if metadata and not values["setting_project_root"]:
        if not native_path(metadata).is_file():
            raise InputError(Location(metadata), "no such file (--metadata)")
        values["setting_project_root"] = shown(native_path(f"{metadata}/../../.."))
    return Path(shown(native_path(unity_root or sources[0]))), values


@click.command("atoms")
@click.option("--unity-root", metavar="FILE", help="The C file that includes all the others.")
@click.option("--check", is_flag=True, help="Write nothing; fail if a header is stale or unsafe.")
@shared.target_options("atoms")
@click.option(
    "--metadata", metavar="FILE", help="The project root is two levels above its directory."
)
@click.option("--out-root", metavar="DIR", help="Keep the record of the last run here.")
@click.option("--no-cache", is_flag=True, help="Neither use nor keep that record.")
@click.option(
    "--pre-link", "--all", is_flag=True, expose_value=False, help="Accepted, as by the Lua program."
)
@shared.together(shared.prove, shared.time_limit, shared.as_json, shared.verbose)
def command(
    unity_root: str | None,
    metadata: str | None,
    out_root: str | None,
    no_cache: bool,
    check: bool,
    as_json: bool,
    verbose: bool,
    **values: Any,
) -> None:
    """Write each gen/auto_reg.h of a PlayStation atom project."""
    root, values = _root_and_settings(unity_root, metadata, values)
    options = shared.options_from(values)
    cache = None if no_cache else Cache(repr((root, options, check, as_json, verbose)), out_root)
    transcript = cache.recall() if cache else None
    if transcript is None:
        from minspill.commands._atoms_pass import run_pass

        transcript, seen = run_pass(root, options, check=check, as_json=as_json, verbose=verbose)
        if cache and seen:
            cache.keep(transcript, seen)
    click.echo(transcript.err, nl=False, err=True)
    click.echo(transcript.out, nl=False)
    raise click.exceptions.Exit(transcript.code)
