"""A pair as a stand-alone script. A campaign runs this very text, so a finding's script is the trial that found it."""

from __future__ import annotations

import json
import math
import random
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from qdebug.campaigns.morph.cases import MORPHINGS, Case, Relation, RelationStage
from qdebug.comparison.reproducers import import_lines, needed_by, split_imports, with_symbols
from qdebug.language.gates.equality import TOLERANCE
from qdebug.language.gates.gate import Gate
from qdebug.language.gates.table import standard_gate
from qdebug.language.source.python_syntax import Import
from qdebug.sdks.registry import SDKS
from qdebug.sdks.translation import gates_source

# Qiskit resynthesises a two-qubit block to a fidelity of 1 - 1e-9, which moves a state by up to about 5e-5.
_TOLERANCE_OF_SYNTHESIS = 1e-3
_GATES_WITHIN_TOLERANCE = 50


def tolerance(case: Case) -> float:
    """How far apart the two states may be: in the 2-norm, with their global phases aligned."""
    each = _TOLERANCE_OF_SYNTHESIS if any(r.kind.approximates for r in case.relations) else TOLERANCE
    return each * math.sqrt(1 + len(case.gates) // _GATES_WITHIN_TOLERANCE)


def script(case: Case, patience: float | None = None) -> str:
    """Python that exits with 1 if the source and the follow-up differ, or take over `patience` seconds.

    It leaves their states in `expected` and `actual`, or for a wide pair, qdebug's comparison in `result`.
    """
    draft = _ScriptDraft(case)
    lines = draft.proof() if case.is_wide else draft.simulation()
    imports, steps = needed_by("\n".join(lines), [f"qdebug.sdks.{case.sdk}.morph_steps", "qdebug.sdks.morph_steps"])
    if patience is not None:
        imports.add(Import("", "faulthandler"))
        lines.insert(0, f"faulthandler.dump_traceback_later({patience:g}, exit=True)")
    parts = ["\n".join(import_lines(imports | draft.imports)), *draft.definitions, *steps, "\n".join(lines)]
    return "\n\n\n".join(parts) + "\n"


@dataclass(slots=True)
class _ScriptDraft:
    """Writes the main lines of a script, and gathers the imports and the definitions that they need."""

    case: Case
    imports: set[Import] = field(default_factory=set)
    definitions: list[str] = field(default_factory=list)

    def define(self, name: str, part: Case, source: str | None = None) -> str:
        """Defines a function that builds a circuit, and returns the code that calls it."""
        imports, body = split_imports(source or gates_source(part.gates, part.width, part.sdk))
        self.imports |= imports
        body += f"\nreturn {SDKS[part.sdk].variable}"
        self.definitions.append(f"def {name}():\n{textwrap.indent(body, '    ')}")
        return f"{name}()"

    def simulation(self) -> list[str]:
        """The lines for a narrow pair, which the SDK runs."""
        case = self.case
        return [
            f"expected = on_qubits(state({self.define('source', case)}), {list(range(case.width))})",
            *self._follow_up(),
            f"compare(expected, actual, tolerance={tolerance(case):.2g})",
        ]

    def proof(self) -> list[str]:
        """The lines for a wide pair, which qdebug compares."""
        case = self.case
        self.imports.add(Import("", "qdebug"))
        return [
            f"original = on_all({self.define('source', case)}, range({case.width}))",
            *self._follow_up(),
            "result = qdebug.compare(original, on_all(circuit, [*starts, *places]), layout=(starts, places))",
            f"report(result, tolerance={tolerance(case):.2g})",
        ]

    def _follow_up(self) -> list[str]:
        case = self.case
        groups = case.halves() if case.has("partitions") else [list(range(case.width))]
        if case.has("qubit-order"):
            groups = [_shuffled(group, case.seed) for group in groups]
        order = [qubit for group in groups for qubit in group]
        places = [order.index(qubit) for qubit in range(case.width)]
        parts = [case.on({qubit: place for place, qubit in enumerate(group)}) for group in groups]
        if len(parts) == 1:
            return self._pipeline(parts[0], "follow_up", places, "actual")
        return [
            *self._pipeline(parts[0], "first_part", list(range(parts[0].width)), "first"),
            *self._pipeline(parts[1], "second_part", list(range(parts[1].width)), "second"),
            f"actual = on_qubits(np.kron(second, first), {places})",
        ]

    def _pipeline(self, part: Case, name: str, places: list[int], result: str) -> list[str]:
        """Builds a part and applies its relations. `places` are where the source's qubits are in the circuit."""
        built, values = self._build(part, name)
        lines = [f"circuit, places = {built}, {places}"]
        if part.is_wide:
            lines.append("starts = places")
        if values:
            lines.append(f"values = {json.dumps(values)}")
        unbound, is_lazy = bool(values), Relation("injected-parameters", "bound-last") in part.relations
        simulation = "state(circuit)"
        for relation, code in _steps(part):
            if unbound and not (is_lazy and relation.way_in(part.sdk).takes_symbols):
                lines.append("circuit = bound(circuit, values)")
                unbound = False
            block = self.define(f"{name}_block", replace(part, gates=part.block)) if "{block}" in code else ""
            code = code.format(seed=part.seed, block=block, values="values" if unbound else "{}")
            if relation.kind.stage is RelationStage.SIMULATE:
                simulation, unbound = code, False
            elif part.is_wide and "places" in code:
                # A step that moves qubits has a twin, `…_from`, that also says where they start.
                twin = code.replace("(circuit, places", "_from(circuit, starts, places")
                lines.append(f"circuit, starts, places = {twin}")
            else:
                lines.append(f"circuit, places = {code}" if "places" in code else f"circuit = {code}")
        if unbound:
            lines.append("circuit = bound(circuit, values)")
        if part.is_wide:
            return lines
        return [*lines, f"{result} = on_qubits({simulation}, places)"]

    def _build(self, part: Case, name: str) -> tuple[str, dict[str, float]]:
        """The code that gives the circuit, and the values of its symbols."""
        relation = next((each for each in part.relations if each.kind.stage is RelationStage.BUILD), None)
        if relation is None:
            is_source = (part.width, part.gates) == (self.case.width, self.case.gates)
            return "source()" if is_source else self.define(name, part), {}
        if language := relation.way_in(part.sdk).code:
            gates = part.gates if MORPHINGS[part.sdk].imports_negated_controls else _with_flips(part.gates)
            text = gates_source(gates, part.width, language)
            literals = "".join(f"    {json.dumps(line)}\n" for line in text.splitlines(keepends=True) if line.strip())
            self.definitions.append(f"{name.upper()} = (\n{literals})")
            return f"imported_{language}({name.upper()})", {}
        source, values = with_symbols(part.gates, part.width, part.sdk, "theta_")
        return self.define(name, part, source), values


def _steps(case: Case) -> list[tuple[Relation, str]]:
    """The code of each relation that acts on a built circuit. A compiler gets all its options in one call."""
    steps = [(each, each.way_in(case.sdk).code) for each in case.relations if each.kind.stage > RelationStage.BUILD]
    joined = [step for step in steps if step[0].way_in(case.sdk).is_option]
    if not joined:
        return steps
    morphing = MORPHINGS[case.sdk]
    options = [code for _, code in joined]
    options += [code for name, code in morphing.default_options.items() if not case.has(name)]
    call = morphing.compile_call.replace("{options}", ", ".join(options))
    return [(step[0], call) if step is joined[0] else step for step in steps if step not in joined[1:]]


def _with_flips(gates: Sequence[Gate]) -> list[Gate]:
    """Each control on 0 becomes a control on 1 between two flips."""
    found: list[Gate] = []
    for gate in gates:
        flips = [standard_gate("x", qubit) for qubit in gate.negated]
        found += [*flips, replace(gate, negated=()), *flips]
    return found


def _shuffled(qubits: list[int], seed: int) -> list[int]:
    order = random.Random(seed).sample(qubits, len(qubits))
    return order[::-1] if order == qubits else order
