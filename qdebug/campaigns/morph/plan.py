"""What a campaign tests. Each pair follows from the seed and its own number, and from nothing else."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from importlib.util import find_spec
from random import Random

from qdebug.campaigns.morph.cases import MORPHINGS, RELATIONS, WIDEST_STATE, Case, Relation, RelationStage
from qdebug.campaigns.morph.programs import SourceProgram, random_gates, spread
from qdebug.comparison.lanes.names import LaneName
from qdebug.language.source.diagnostics import InputError, did_you_mean
from qdebug.language.source.prose import listed
from qdebug.sdks.registry import install_command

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
            case = replace(case, block=tuple(random_gates(rng, rng.choice(groups), rng.randint(*_BLOCK_GATES))))
        if program:
            return case
        scale = max(1, width // _WIDTHS[1])
        gates = [
            gate for group in groups for gate in random_gates(rng, group, scale * rng.randint(*_GATES) // len(groups))
        ]
        return replace(case, gates=(*spread(rng, range(width)), *gates))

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
