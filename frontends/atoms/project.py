"""From the user's options to an analysed project."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from minspill.frontends.atoms.analysis import Analysis
from minspill.frontends.atoms.inputs import Inputs, native_path, shown
from minspill.frontends.atoms.preprocess import Unit, preprocess
from minspill.frontends.atoms.program import Program
from minspill.frontends.atoms.reader import read_program
from minspill.frontends.atoms.registers import POOLS, RETURN_ADDRESS, TAPE_POINTER
from minspill.ir.errors import InputError, Location
from minspill.ir.options import Setting

Settings = Mapping[str, Setting]


@dataclass(frozen=True)
class Project:
    root: Path  # paths in headers are relative to it
    unit: Unit
    inputs: Inputs
    analysis: Analysis
    pool: tuple[str, ...]
    pool_reason: str

    @property
    def program(self) -> Program:
        return self.analysis.program


def _listed(settings: Settings, name: str) -> tuple[str, ...]:
    value = settings.get(name, ())
    return tuple(value) if isinstance(value, tuple | list) else (str(value),)


def _project_root(source: Path, settings: Settings, inputs: Inputs) -> Path:
    """The directory that holds `code`."""
    if "project_root" in settings:
        return native_path(str(settings["project_root"]))
    holders = (folder.parent for folder in source.parents if folder.name.lower() == "code")
    beside = (folder for folder in source.parents[:2] if inputs.exists(folder / "code"))
    return next(holders, None) or next(beside, source.parent)


def _pool(program: Program, settings: Settings) -> tuple[tuple[str, ...], str]:
    if "pool" in settings:
        size = settings["pool"]
        if not isinstance(size, int) or size not in POOLS:
            raise InputError(Location("--pool"), "must be 10 or 24")
        return POOLS[size], "given by --pool"
    pointer = program.runtime.get(TAPE_POINTER)
    reason = f"{TAPE_POINTER} is {pointer or 'not defined'}"
    return POOLS[24 if pointer == RETURN_ADDRESS else 10], f"inferred, as {reason}"


def load(path: Path, settings: Settings) -> Project:
    inputs = Inputs()
    sources = list(dict.fromkeys(map(native_path, (str(path), *_listed(settings, "source")))))
    root = _project_root(sources[0], settings, inputs)
    search = [*map(native_path, _listed(settings, "include")), root / "code"]
    unit = preprocess(sources, search, _listed(settings, "define"), inputs)
    program = read_program(unit)
    if not program.atoms and not program.markers:
        raise InputError(Location(shown(sources[0])), "no atoms here; give the unity root")
    analysis = Analysis(program, bool(settings.get("separate_phases")))
    return Project(root, unit, inputs, analysis, *_pool(program, settings))
