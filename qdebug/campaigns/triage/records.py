"""Reads the files of a QCross record or a MorphQ pair into one form."""

from __future__ import annotations

import ast
import json
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from qdebug.campaigns.triage.circuits import RecordedCircuit
from qdebug.campaigns.triage.discovery import MISSING, QCROSS_RUNS, Bundle
from qdebug.campaigns.triage.outcomes import BitWeights
from qdebug.campaigns.triage.reader.interpreter import read_circuits
from qdebug.campaigns.triage.reader.stand_ins import MAX_BITS, Faulty, Unreadable
from qdebug.campaigns.triage.results import Damage, Flag, ProgramLine
from qdebug.language.source.diagnostics import InputError
from qdebug.language.source.files import decode
from qdebug.language.source.text import Source

# Both harnesses report a divergence below this p-value.
_FLAGGED = 0.05
_MAX_EXCEPTION = 4000
_MAX_LINE = 200


@dataclass(slots=True)
class RecordedRun:
    """One execution of one program.

    `counts` are the platform's, one for each partition; `reported` is what the harness made of them, if it kept both.
    `problem` says why the program or the counts are missing.
    """

    name: str
    sdk: str
    path: str
    is_followup: bool
    original: str | None
    source: Source | None = None
    circuits: tuple[RecordedCircuit, ...] = ()
    counts: tuple[BitWeights, ...] = ()
    reported: BitWeights | None = None
    exception: str | None = None
    problem: str | None = None

    def place(self, line: int, gate: str | None = None) -> ProgramLine:
        """The line, with those that continue it while its brackets are open."""
        assert self.source is not None
        text = ""
        for number in range(line, min(line + 6, len(self.source.line_starts) + 1)):
            text += (" " if text.endswith(",") else "") + self.source.line_text(number).strip()[:_MAX_LINE]
            if text.count("(") <= text.count(")"):
                break
        return ProgramLine(line, text[:_MAX_LINE], gate)


@dataclass(slots=True)
class Record:
    """One test of a harness: its runs by name, and what the harness made of them.

    `order[k]` is the follow-up's qubit for the source's qubit k, where the harness moved them.
    `undoes_order` says that the harness puts the follow-up's bits back without storing the result, as MorphQ does.
    `relations` is None where they are not known.
    """

    runs: dict[str, RecordedRun] = field(default_factory=dict)
    relations: list[str] | None = None
    order: dict[int, int] = field(default_factory=dict)
    undoes_order: bool = False
    flags: list[Flag] = field(default_factory=list)
    damage: list[Damage] = field(default_factory=list)


def read_record(bundle: Bundle) -> Record:
    record = Record()
    (_read_qcross if bundle.entry.layout == "qcross" else _read_morphq)(bundle, record)
    return record


def _read_qcross(bundle: Bundle, record: Record) -> None:
    metadata = _json(bundle, "metadata", record)
    for sdk in ("qiskit", "cirq", "pyquil"):
        section = _object(metadata, sdk)
        record.flags += _flags({f"{sdk}.{key}": found for key, found in section.items() if key.endswith("_divergence")})
        if config := _object(section, "config"):
            record.relations = _names(config.get("relations"))
            record.order = _order(config.get("qubit_order"))
    for name, (sdk, _) in QCROSS_RUNS.items():
        stored = _object(metadata, sdk).get(name)
        if stored is None and bundle.contents[name] == MISSING:
            continue
        is_followup = not name.endswith("_source")
        first = "qiskit_followup" if is_followup and sdk != "qiskit" else "qiskit_source"
        run = RecordedRun(name, sdk, str(bundle.entry.files[name]), is_followup, None if name == first else first)
        stored = stored if isinstance(stored, dict) else {}
        results = [found for found in (stored.get("result_original"), stored.get("result")) if found is not None]
        _store_results(run, stored.get("exception"), results)
        _add(bundle, record, run, "metadata" if metadata is not None else None)
    if metadata is not None and not record.runs:
        record.damage.append(Damage(str(bundle.entry.files["metadata"]), "it lists no runs"))


def _read_morphq(bundle: Bundle, record: Record) -> None:
    metadata, executed = _json(bundle, "metadata", record), _json(bundle, "metadata_exec", record)
    followup = _object(metadata, "followup")
    record.undoes_order = True
    record.relations = _names(followup.get("metamorphic_transformations"))
    record.flags = _flags(_object(metadata, "divergence"))
    for details in _object(followup, "metamorphic_info").values():
        if isinstance(details, dict) and "mapping" in details:
            record.order = _order(details["mapping"])
    exceptions = _object(executed, "exceptions") or _object(metadata, "exceptions")
    for name, key, original in (("source", "res_A", None), ("followup", "res_B", "source")):
        run = RecordedRun(name, "qiskit", str(bundle.entry.files[name]), original is not None, original)
        _store_results(run, exceptions.get(name), [executed[key]] if executed and key in executed else [])
        _add(bundle, record, run, "metadata_exec" if executed is not None else None)
    # MorphQ compares a crashed run's placeholder counts too, which flags nothing about a distribution.
    if any(run.exception is not None for run in record.runs.values()):
        record.flags = []


def _store_results(run: RecordedRun, exception: object, results: list[object]) -> None:
    """`results` holds the platform's own, then perhaps the harness's version of it."""
    if exception is not None:
        run.exception = str(exception)[:_MAX_EXCEPTION]
        return
    try:
        if not results:
            raise Unreadable("no counts are stored")
        parts = results[0] if isinstance(results[0], list) and results[0] else [results[0]]
        run.counts = tuple(map(_counts, parts))
        run.reported = _counts(results[1]) if len(results) > 1 and results[1] != results[0] else None
    except Unreadable as error:
        run.counts, run.problem = (), error.reason


def _add(bundle: Bundle, record: Record, run: RecordedRun, holder: str | None) -> None:
    """`holder` is the role of the file with the run's counts, unless that is already reported as damaged."""
    record.runs[run.name] = run
    if run.problem and holder:
        record.damage.append(Damage(str(bundle.entry.files[holder]), f"{run.name}: {run.problem}"))
    try:
        run.source = _source(bundle, run.name)
        run.circuits = read_circuits(run.source.text)
    except Unreadable as error:
        reason = _foreign_text(run.source) or error.reason
        run.problem = f"its program is unreadable: {reason}"
        # A program that cannot work and a run that crashed tell the same story.
        if not (isinstance(error, Faulty) and run.exception is not None):
            record.damage.append(Damage(run.path, reason[: 2 * _MAX_LINE], error.line or None))


def _source(bundle: Bundle, role: str) -> Source:
    content = bundle.contents[role]
    if isinstance(content, str):
        raise Unreadable(content)
    if not content.strip():
        raise Unreadable("it is empty")
    try:
        return decode(content, str(bundle.entry.files[role]))
    except InputError:
        raise Unreadable("it is not text") from None


def _foreign_text(source: Source | None) -> str | None:
    """A complaint if the file is a sentence or a web page, such as a failed download leaves behind."""
    start = source.text.strip()[:_MAX_LINE] if source else ""
    if start.startswith("<") or (" " in start and not set(start) & set("=({[#\n") and not start.startswith("import ")):
        return f"it holds other text, as from a web server: {start.splitlines()[0][:80]!r}"
    return None


def _json(bundle: Bundle, role: str, record: Record) -> dict[str, Any] | None:
    source, line = None, None
    try:
        source = _source(bundle, role)
        value = json.loads(source.text)
        if isinstance(value, dict):
            return value
        reason = "it is not a JSON object"
    except Unreadable as error:
        reason = error.reason
    except json.JSONDecodeError as error:
        reason, line = _foreign_text(source) or f"it is not JSON ({error.msg})", error.lineno
    except (RecursionError, ValueError):
        reason = "it is nested too deeply, or holds a huge number"
    record.damage.append(Damage(str(bundle.entry.files[role]), reason, line))
    return None


def _object(holder: dict[str, Any] | None, key: str) -> dict[str, Any]:
    value = (holder or {}).get(key)
    return value if isinstance(value, dict) else {}


def _names(value: object) -> list[str] | None:
    return [name[:80] for name in value if isinstance(name, str)] if isinstance(value, list) else None


def _flags(tests: dict[str, Any]) -> list[Flag]:
    p_values = {name: _object(tests, name).get("p-value") for name in tests}
    return [Flag(name, float(p)) for name, p in p_values.items() if isinstance(p, int | float) and 0 <= p < _FLAGGED]


def _order(value: Any) -> dict[int, int]:
    """MorphQ stores some mappings as the text of a Python dictionary. What is no permutation counts as none."""
    with suppress(ValueError, TypeError, SyntaxError, AttributeError, OverflowError, RecursionError, MemoryError):
        mapping = ast.literal_eval(value[:2000]) if isinstance(value, str) else value
        order = {int(old): int(new) for old, new in mapping.items()}
        if sorted(order) == sorted(order.values()) and all(0 <= qubit < MAX_BITS for qubit in order):
            return order
    return {}


def _counts(value: object) -> BitWeights:
    if not isinstance(value, dict):
        raise Unreadable("the result is not a table of counts")
    keys = [key.replace(" ", "") for key in value]
    if any(key.strip("01") or len(key) != len(keys[0]) or len(key) > MAX_BITS for key in keys):
        raise Unreadable(f"the outcomes are not bit strings of one length, up to {MAX_BITS}")
    if any(isinstance(n, bool) or not isinstance(n, int | float) or not 0 <= n < 1e15 or n % 1 for n in value.values()):
        raise Unreadable("a count is not a whole number of shots")
    weights = {int(key or "0", 2): n for key, n in zip(keys, value.values(), strict=True) if n}
    if not weights:
        raise Unreadable("the counts hold no shots")
    return BitWeights.of(len(keys[0]), weights)
