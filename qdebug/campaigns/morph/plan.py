"""What a campaign tests. Each pair follows from the seed and its own number, and from nothing else."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from importlib.util import find_spec
from random import Random

import numpy as np

from qdebug.campaigns.morph.cases import MORPHINGS, RELATIONS, WIDEST_STATE, Case, Relation, RelationStage
from qdebug.comparison.lanes.names import LaneName
from qdebug.language.gates import table
from qdebug.language.gates.gate import Gate, Unitary, wires_of
from qdebug.language.program.program import Program
from qdebug.language.source.diagnostics import Diagnostic, InputError, LimitError, did_you_mean
from qdebug.language.source.prose import counted, listed
from qdebug.runtime import circuit as c
from qdebug.runtime.options import Options
from qdebug.sdks.registry import install_command
from qdebug.sdks.writing.lowering import lower

# The least and the most in a random program, and in the block of a null effect.
_WIDTHS, _GATES, _BLOCK_GATES = (2, 5), (4, 20), (1, 5)
_RELATION_COUNTS = (1, 1, 1, 2, 2, 3, 4)
_WIDEST_MATRIX = 6
# Past studies found most faults where circuits are converted or compiled, and few in plain edits.
_WEIGHTS = {
    RelationStage.ARRANGE: 1,
    RelationStage.BUILD: 2,
    RelationStage.EDIT: 1,
    RelationStage.CONVERT: 2,
    RelationStage.SIMULATE: 2,
}


@dataclass(frozen=True)
class Plan:
    """`count` pairs, drawn from the lanes and the relations. Every pair on a lane with a route takes that route.

    The sources are the `programs` in turn. Without any they are random, on `width` qubits if that is given.
    """

    count: int
    seed: int
    lanes: Sequence[LaneName]
    relations: Sequence[str] = tuple(RELATIONS)
    programs: Sequence[SourceProgram] = ()
    width: int | None = None

    def program(self, index: int) -> SourceProgram | None:
        return self.programs[index % len(self.programs)] if self.programs else None

    def case(self, index: int) -> Case:
        rng, program = Random(f"{self.seed}/{index}"), self.program(index)
        offers = self._offers[index % len(self._offers)]
        lane = rng.choices(list(offers), [len({relation.name for relation in each}) for each in offers.values()])[0]
        relations = _draw(rng, lane, offers[lane])
        width = program.width if program else self.width or rng.randint(*_WIDTHS)
        case = Case(lane.sdk, width, program.gates if program else (), relations, seed=rng.randrange(1000))
        groups = [list(range(width))]
        if case.has("partitions"):
            order, cut = rng.sample(range(width), width), rng.randrange(1, width)
            groups = case.halves() if program else [order[:cut], order[cut:]]
        if case.has("null-effect"):
            case = replace(case, block=tuple(_random_gates(rng, rng.choice(groups), rng.randint(*_BLOCK_GATES))))
        if program:
            return case
        scale = max(1, width // _WIDTHS[1])
        gates = [
            gate for group in groups for gate in _random_gates(rng, group, scale * rng.randint(*_GATES) // len(groups))
        ]
        return replace(case, gates=(*_spread(rng, range(width)), *gates))

    def check(self) -> None:
        """Raises an `InputError` unless every program can be tested."""
        for name in self.relations:
            if name not in RELATIONS:
                message = f"there is no relation `{name}`{did_you_mean(name, RELATIONS)}"
                raise InputError("unknown-relation", message, help=f"they are {listed(list(RELATIONS), most=99)}")
        for lane in self.lanes:
            if lane.version or lane.route == "bloqs":
                message = f"morph cannot test `{lane.name}`: it runs the SDKs that are installed, with their own gates"
                raise InputError("unknown-lane", message, help="`qdebug compare` takes such lanes")
            if lane.sdk not in MORPHINGS:
                raise InputError("unknown-lane", f"morph has no relations for `{lane.name}`")
            if module := lane.missing_module:
                raise InputError("missing-sdk", f"`{module}` is not installed; add it with {install_command(lane.sdk)}")
        for index, offers in enumerate(self._offers):
            if not offers:
                lanes = listed([f"`{lane.name}`" for lane in self.lanes], " or ")
                what = f" to `{self.programs[index].name}`" if self.programs else ""
                raise InputError("no-relation", f"none of the relations applies{what} on {lanes}")

    @cached_property
    def _offers(self) -> list[dict[LaneName, list[Relation]]]:
        """For each program, what can be applied to it on each lane."""
        ways = {lane: _available(lane.sdk, self.relations) for lane in self.lanes}
        found = []
        for program in map(self.program, range(len(self.programs) or 1)):
            width, idle = (program.width, _idle_relations(program)) if program else (self.width or 0, set())
            fit = {
                lane: [each for each in own if each.name not in idle and _fits(each, lane.sdk, width)]
                for lane, own in ways.items()
            }
            found.append({lane: each for lane, each in fit.items() if _leading(lane, each)})
        return found


def installed_lanes() -> list[LaneName]:
    lanes = [lane for lane in map(LaneName, MORPHINGS) if not lane.missing_module]
    if not lanes:
        message = f"morph tests SDKs, and none is installed; add them with {install_command('all')}"
        raise InputError("missing-sdk", message)
    return lanes


def _available(sdk: str, names: Sequence[str]) -> list[Relation]:
    ways = MORPHINGS[sdk].ways
    named = [Relation(name, way) for name in RELATIONS if name in names for way in ways.get(name, ())]
    return [relation for relation in named if all(map(find_spec, relation.way_in(sdk).needs))]


def _idle_relations(program: SourceProgram) -> set[str]:
    """The relations that would change nothing about a program."""
    idle = set()
    if len(Case("", program.width, program.gates, ()).halves()) < 2:
        idle.add("partitions")
    if not any(gate.unitary.parameters for gate in program.gates):
        idle.add("injected-parameters")
    return idle


def _fits(relation: Relation, sdk: str, width: int) -> bool:
    if relation.way_in(sdk).holds_matrix:
        return width <= _WIDEST_MATRIX
    return width <= WIDEST_STATE or not relation.kind.needs_states


def _leading(lane: LaneName, offered: Sequence[Relation]) -> list[Relation]:
    """The relations that take the lane's route. Each pair starts with one of them."""
    return [relation for relation in offered if not lane.route or relation.lane(lane.sdk) == lane.kind]


def _draw(rng: Random, lane: LaneName, offered: Sequence[Relation]) -> tuple[Relation, ...]:
    chosen = [_pick(rng, _leading(lane, offered))]
    for _ in range(rng.choice(_RELATION_COUNTS) - 1):
        if free := [relation for relation in offered if not any(_clash(relation, other) for other in chosen)]:
            chosen.append(_pick(rng, free))
    names = {relation.name for relation in chosen}
    levels = [relation for relation in offered if relation.name == "optimisation-level" and relation.name not in names]
    if levels and any(relation.way_in(lane.sdk).is_option for relation in chosen) and rng.random() < 0.6:
        chosen.append(rng.choice(levels))
    return tuple(sorted(chosen, key=lambda relation: relation.kind.stage))


def _pick(rng: Random, offered: Sequence[Relation]) -> Relation:
    names = list(dict.fromkeys(relation.name for relation in offered))
    name = rng.choices(names, [_WEIGHTS[RELATIONS[name].stage] for name in names])[0]
    return rng.choice([relation for relation in offered if relation.name == name])


def _clash(one: Relation, other: Relation) -> bool:
    """Whether they exclude each other. A circuit is built once, and a backend has its own gates and coupling."""
    names = {one.name, other.name}
    if len(names) == 1 or one.kind.stage is other.kind.stage is RelationStage.BUILD:
        return True
    return "transpilation-backend" in names and not names.isdisjoint(("gate-set", "coupling-map"))


# Source programs: seeded random ones over all the gates, and the unitary part of a user's

MOST_QUBITS, MOST_GATES = 1000, 20_000
_MOST_OPERANDS = _FEW_KINDS = 5
_SPECS = list({(s.base, s.controls): s for s in table.STANDARD_GATES.values() if not s.variadic}.values())
_SPECIAL_ANGLES = [k * math.pi / 2 for k in range(-8, 9)] + [k * math.pi / 4 for k in (-3, -1, 1, 3)]
_POWERS = (-1, -1, -1, 2, 0.5, -0.5)


@dataclass(frozen=True, slots=True)
class SourceProgram:
    """A user's gates, on the qubits that they use. `warning` says what was left out."""

    name: str
    width: int
    gates: tuple[Gate, ...]
    warning: Diagnostic | None = None


def _random_gates(rng: Random, qubits: Sequence[int], count: int) -> list[Gate]:
    """Draws gates on these qubits. Those with more angles come more often, since they have more to get wrong."""
    specs = [spec for spec in _SPECS if spec.controls + spec.targets <= len(qubits)]
    # A common refusal or crash would hide every other fault, were its gate in all programs.
    if rng.random() < 0.4:
        specs = rng.sample(specs, _FEW_KINDS)
    # SDKs refuse many modified gates, and one is enough to lose a pair. So half the programs have none.
    exotic = rng.choice((0, 0.25))
    chosen = rng.choices(specs, [1 + len(spec.parameters) for spec in specs], k=count)
    return [_gate(rng, spec, qubits, exotic) for spec in chosen]


def _spread(rng: Random, qubits: Sequence[int]) -> list[Gate]:
    """Rotates qubits away from |0>, where most gates do nothing. Some stay at |0>, for optimisers to notice."""
    turned = [qubit for qubit in qubits if rng.random() < 0.85]
    return [table.standard_gate("ry", qubit, parameters=[round(rng.uniform(0.6, 2.5), 2)]) for qubit in turned]


def _gate(rng: Random, spec: table.GateSpec, qubits: Sequence[int], exotic: float) -> Gate:
    if rng.random() < exotic / 8:
        targets = tuple(rng.sample(qubits, min(len(qubits), rng.randint(1, 2))))
        return Gate(_random_unitary(rng, 1 << len(targets)), targets)
    size = spec.controls + spec.targets
    if rng.random() < exotic:
        size = min(size + rng.choice((1, 1, 2)), len(qubits), _MOST_OPERANDS)
    operands = tuple(rng.sample(qubits, size))
    controls, targets = operands[: size - spec.targets], operands[size - spec.targets :]
    angles = [1.0] if spec.base == "u0" else [_angle(rng) for _ in spec.parameters]
    powers = [rng.choice(_POWERS)] if rng.random() < exotic else []
    negated = tuple(qubit for qubit in controls if rng.random() < exotic)
    return Gate(table.unitary(spec.base, tuple(angles)).raised(powers), targets, controls, negated)


def _angle(rng: Random) -> float:
    draw = rng.random()
    if draw < 0.25:
        return rng.choice(_SPECIAL_ANGLES)
    if draw < 0.3:
        return rng.choice(_SPECIAL_ANGLES) + rng.choice((-1, 1)) * 10.0 ** -rng.randint(2, 12)
    return round(rng.uniform(-4 * math.pi, 4 * math.pi), 4)


def _random_unitary(rng: Random, size: int) -> Unitary:
    entries = [[complex(rng.gauss(0, 1), rng.gauss(0, 1)) for _ in range(size)] for _ in range(size)]
    return Unitary(np.linalg.qr(np.array(entries))[0], f"matrix_{rng.randrange(1000)}")


def source_program(program: Program, options: Options) -> SourceProgram:
    """The gates up to the first statement whose effect depends on chance. Final measurements are left out."""
    name, circuit = program.source.name, lower(program, options)
    if circuit.inputs:
        first = circuit.inputs[0]
        raise InputError("missing-input", f"`{name}` needs a value for `{first}`; give it with --input {first}=VALUE")
    gates, stop = _unitary_part(circuit.body)
    used = sorted(wires_of(gates))
    if not used:
        where = " before this statement, which depends on a measurement" if stop else ""
        raise InputError("no-gates", f"`{name}` has no gate to test{where}", stop.span if stop else None)
    if len(used) > MOST_QUBITS or len(gates) > MOST_GATES:
        size = f"{counted(len(gates), 'gate')} on {counted(len(used), 'qubit')}"
        limit = f"{MOST_GATES:,} gates on {MOST_QUBITS:,} qubits"
        raise LimitError("too-large", f"`{name}` has {size}; morph takes up to {limit}")
    message = (
        f"this depends on a measurement or a reset, so morph tests only the {counted(len(gates), 'gate')} before it"
    )
    warning = Diagnostic("partly-tested", message, stop.span, "warning") if stop else None
    places = {qubit: place for place, qubit in enumerate(used)}
    return SourceProgram(name, len(used), tuple(gate.on(places) for gate in gates), warning)


def _unitary_part(body: Sequence[c.Instruction]) -> tuple[list[Gate], c.Instruction | None]:
    gates: list[Gate] = []
    touched: set[int] = set()
    measured: set[int] = set()
    for each in body:
        if isinstance(each, c.Apply) and measured.isdisjoint(each.qubits):
            gates += each.gates
            touched.update(each.qubits)
        elif isinstance(each, (c.FlatMeasure, c.FlatReset)):
            measured |= touched & {each.qubit}
        elif not isinstance(each, (c.FlatBarrier, c.FlatAssertion, c.Store)):
            return gates, each
    return gates, None
