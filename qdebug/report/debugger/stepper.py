"""The notebook stepper: snapshots of one run, and the page that shows them with the state panel's own script.

The snapshots are taken within a budget of steps, bytes and time. The page needs no kernel and no network.
"""

from __future__ import annotations

import json
import os
import time
from collections import Counter
from dataclasses import replace
from html import escape
from importlib.resources import files
from pathlib import Path

from qdebug.language.program import statements as s
from qdebug.language.source.files import write_atomically
from qdebug.language.source.prose import counted
from qdebug.language.source.text import Span
from qdebug.report.checks.check_text import tally
from qdebug.report.debugger.session_text import describe_problem
from qdebug.report.debugger.snapshot import Extent, snapshot
from qdebug.report.formats.json_output import Json
from qdebug.report.formats.text import line_parts, printable
from qdebug.session.results import Judged, Output
from qdebug.session.session import Session

MOST_STEPS = 300
_EXTENT = Extent(before=40, after=40, amplitudes=16, qubit_start=0, qubit_count=24, edges=64, skipped=True)
_MOST_BYTES, _MOST_SECONDS = 1_000_000, 10.0
_MOST_ASSERTIONS, _MOST_PROBLEMS, _MOST_FRAMES, _MOST_NOTES = 30, 5, 6, 5
_LONGEST_CODE = 160
_DECLARATIONS = (s.Include, s.QubitDeclaration, s.Declaration, s.GateDefinition, s.Subroutine)
# The script defines this element. Its number is the recording's format, since one notebook may hold outputs of several.
_ELEMENT = "qdebug-stepper-1"


class StepRecording:
    """Neighbouring steps have most gates, qubits and amplitudes in common, so each is an index into `shared`."""

    def __init__(self, first_qubit: int = 0, replayed: Span | None = None) -> None:
        self._extent, self._replayed = replace(_EXTENT, qubit_start=first_qubit), replayed
        self.steps: list[Json] = []
        self.notes: list[str] = []
        self.judged: list[Judged] = []
        self._shared: dict[str, int] = {}
        self._bytes = 0

    def as_json(self) -> str:
        shared = [json.loads(text) for text in self._shared]
        extent = self._extent
        shown = {"before": extent.before, "after": extent.after, "amplitudes": extent.amplitudes}
        shown |= {"qubitStart": extent.qubit_start, "qubitCount": extent.qubit_count}
        return _compact({"steps": self.steps, "shared": shared, "notes": self.notes, "extent": shown})

    def add_stop(self, session: Session, judged: Judged | None = None) -> None:
        """A snapshot of where the session stands, before the assertion `judged` if there is one."""
        taken = snapshot(session, self._extent, _place, self._replayed)
        for part, key in (("circuit", "gates"), ("circuit", "wires"), ("state", "amplitudes"), ("qubits", "items")):
            taken[part][key] = [self._share(each) for each in taken[part][key]]
        frames = session.stack()[:_MOST_FRAMES] if session.stop.span else []
        step = {
            "snapshot": taken,
            "frames": [self._share(_code(each.span) | {"call": printable(each.call)}) for each in frames],
            "verdict": judged.verdict if judged else None,
            "problem": describe_problem(session.stop),
        }
        self._bytes += len(_compact(step))
        self.steps.append(step)

    def add_run(self, session: Session, most_steps: int) -> None:
        """Runs the session to its end, and then visits as many of its statements as the budget allows."""
        said: list[Output] = []
        session.on_output, session.stop_on = said.append, ()
        error = session.resume().error
        end, self.judged = session.position, session.judged
        session.on_output, session.stop_on = None, ("fail", "undecided")
        if error and not session.qubit_count:
            raise error

        problems = [*_firsts(self.judged, "fail"), *_firsts(self.judged, "undecided")][:_MOST_ASSERTIONS]
        assertions = [*problems, *_firsts(self.judged, "pass")]
        needed = {end, *(each.position for each in problems[:_MOST_PROBLEMS])}
        spread = {end * k // most_steps for k in range(most_steps)}
        positions = sorted(needed | spread | {each.position for each in assertions})
        by_position = {each.position: each for each in self.judged}
        is_whole, start = len(positions) > end, time.process_time()
        for index, position in enumerate(positions):
            # Half of the budget is free, and the rest is handed out evenly along the run.
            spent = max(self._bytes / _MOST_BYTES, (time.process_time() - start) / _MOST_SECONDS)
            if position not in needed and spent > (1 + index / len(positions)) / 2:
                is_whole = False
                continue
            session.revisit(position)
            judged = by_position.get(position)
            if position == end and error:
                session.resume()
            elif judged and judged.verdict != "pass":
                session.step_in()
            elif isinstance(session.next_statement, _DECLARATIONS) and position < end:
                continue
            self.add_stop(session, judged)
        self._sum_up(said, None if is_whole else end, session)

    def _sum_up(self, said: list[Output], statements: int | None, session: Session) -> None:
        if counts := tally(each.verdict for each in self.judged):
            self.notes.append(f"Assertions on this run: {counts}.")
        if statements is not None:
            self.notes.append(f"The run has {statements:,} statements, of which {len(self.steps):,} are steps here.")
        places = {each.span for each in self.judged}
        warnings = [*map(str, session.program.warnings), *(str(each) for each in said if each.span not in places)]
        warnings += [f"{each.span!r}: an assertion is undecided: {each.message}" for each in session.program.lost]
        self.notes += [printable(each) for each in dict.fromkeys(warnings)][:_MOST_NOTES]

    def _share(self, item: Json) -> int:
        text = _compact(item)
        if text not in self._shared:
            self._shared[text] = len(self._shared)
            self._bytes += len(text)
        return self._shared[text]


def _firsts(everything: list[Judged], verdict: str) -> list[Judged]:
    """The executions with this verdict that are worth a step.

    Each assertion's first execution comes before any second one, so that a loop does not crowd out the rest.
    """
    judged = [each for each in everything if each.verdict == verdict]
    turns, order = Counter[Span](), {}
    for each in judged:
        turns[each.span] += 1
        order[each.position] = turns[each.span]
    return sorted(judged, key=lambda each: order[each.position])[:_MOST_ASSERTIONS]


def _compact(value: object) -> str:
    return json.dumps(value, separators=(",", ":"))


def _place(span: Span) -> Json:
    return {"source": {"name": printable(span.source.name)}, "line": span.line}


def _code(span: Span) -> Json:
    """A statement's first line, in three parts of which the middle one is the statement."""
    before, own, after = line_parts(span)
    parts = before.lstrip()[-_LONGEST_CODE:], own[:_LONGEST_CODE], after[:_LONGEST_CODE]
    return {"place": _place(span), "code": [printable(part) for part in parts]}


class Stepper:
    """What `qdebug.debug` returns. A notebook shows it, and `save` writes it as a page of its own."""

    def __init__(self, recording: StepRecording) -> None:
        self._recording = recording

    def __repr__(self) -> str:
        recording = self._recording
        problems = [
            f"{step['snapshot']['place']['source']['name']}:{step['snapshot']['place']['line']}: {step['problem']}"
            for step in recording.steps
            if step["problem"]
        ]
        heading = f"A stepper with {counted(len(recording.steps), 'step')}, for a browser or a trusted notebook."
        return "\n".join([heading, *recording.notes, *problems[:1]])

    def _repr_html_(self) -> str:
        """Where scripts do not run, the element's own text shows instead."""
        steps = escape(self._recording.as_json(), quote=False).replace("'", "&#39;")
        script = files(__package__).joinpath("stepper.js").read_text(encoding="utf-8")
        element = f"<{_ELEMENT} data-recording='{steps}'><pre>{escape(repr(self))}</pre></{_ELEMENT}>"
        return f"<div>{element}<script>{script}</script></div>"

    def save(self, path: str | os.PathLike[str]) -> None:
        page = f'<!doctype html>\n<meta charset="utf-8">\n<title>qdebug</title>\n{self._repr_html_()}\n'
        write_atomically(Path(path), page.encode())
