"""Results as JSON. docs/results.md describes the format."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

from minspill.ir.options import Options
from minspill.ir.problem import Problem
from minspill.models.certificate import Certificate
from minspill.results import Baseline, Encoding, Failure, Report, Result, Verification
from minspill.solver.kind import Conflict, Json, Note
from minspill.solver.kinds import kind_of

FORMAT = 1
_TOP_FIGURES = ("added_instructions",)  # repeated outside `figures`, where scripts look for them


def hash_of(problem: Problem) -> str:
    return hashlib.sha256(repr(problem).encode(errors="backslashreplace")).hexdigest()


def certificate_hash_of(certificate: Certificate) -> str:
    """Shows up an edit that happens to leave the certificate valid. It proves nothing itself."""
    parts = [dict(certificate.multipliers), certificate.witness, certificate.cases]
    content = json.dumps(parts, sort_keys=True)
    return hashlib.sha256(content.encode()).hexdigest()


def encoding_of(result: Result) -> Encoding | None:
    problem, answer = result.problem, result.answer
    if result.encoding or problem is None:
        return result.encoding
    allocation = None if answer is None else kind_of(problem).encode(problem, answer)
    certificate_hash = certificate_hash_of(result.certificate) if result.certificate else None
    return Encoding(hash_of(problem), allocation, certificate_hash)


def to_json(report: Report[Result] | Report[Verification]) -> str:
    """The text that `--json` prints: a line for each field, however large its value."""
    records = ",".join(f"\n {{{_lines(record_of(result))}}}" for result in report.results)
    rest = {
        "errors": [_failure(failure) for failure in report.failures],
        "warnings": [str(warning) for warning in report.warnings],
        "interrupted": report.interrupted,
    }
    return f'{{"format": {FORMAT}, "results": [{records}],\n  {_lines(rest)}}}\n'


def _lines(record: Mapping[str, Json]) -> str:
    return ",\n  ".join(f'"{key}": {json.dumps(value)}' for key, value in record.items())


def record_of(result: Result | Verification) -> dict[str, Json]:
    if isinstance(result, Verification):
        return {**asdict(result), "status": result.status}
    problem_hash, allocation, certificate_hash = encoding_of(result) or (None, None, None)
    record: dict[str, Any] = {
        "input": result.input,
        "name": result.name,
        "target": result.target,
        "instructions": result.instructions,
        "status": result.status,
        "cost": result.cost,
        "lower_bound": result.lower_bound,
        "proof": result.proof,
        "spilled": result.spilled,
        "assignment": dict(result.assignment),
        "seconds": round(result.seconds, 4),
    }
    record |= {name: result.figures[name] for name in _TOP_FIGURES if name in result.figures}
    if result.baselines is not None:
        record["baselines"] = [_baseline(baseline) for baseline in result.baselines]
    if result.repairs is not None:
        record["fits"] = result.fits
        record["conflict"] = _conflict(result.conflict or Conflict("", (), (), minimal=False))
        record["repairs"] = [asdict(repair) for repair in result.repairs]
    certificate = result.certificate
    return record | {
        "figures": dict(result.figures),
        "notes": [_note(note) for note in result.notes],
        "assumptions": result.assumptions,
        "warnings": result.warnings,
        "options": _options(result.options),
        "problem_hash": problem_hash,
        "allocation": allocation,
        "certificate": certificate
        and {**vars(certificate), "multipliers": dict(certificate.multipliers)},
        "certificate_hash": certificate_hash,
    }


def _options(options: Options) -> Json:
    return {**vars(options), "settings": dict(sorted(options.settings.items()))}


def _baseline(baseline: Baseline) -> Json:
    return {**asdict(baseline), "seconds": baseline.seconds and round(baseline.seconds, 4)}


def _conflict(conflict: Conflict) -> Json:
    locations = (str(note.location) for note in conflict.notes if note.location)
    return {
        "values": conflict.values,
        "locations": list(dict.fromkeys(locations)),
        "message": conflict.message,
        "minimal": conflict.minimal,
        "notes": [_note(note) for note in conflict.notes],
    }


def _note(note: Note) -> Json:
    return {"text": note.text, "location": note.location and str(note.location)}


def _failure(failure: Failure) -> Json:
    return {
        "input": failure.input,
        "name": failure.name,
        "internal": failure.internal,
        "message": str(failure),
    }
