"""Where assertions stand in the flat circuit, and what they claim there."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from qdebug.checks.assertions.claim import Claim, StateClaim, share_where
from qdebug.checks.assertions.judging import make_claim
from qdebug.checks.assertions.kinds import claim_class
from qdebug.checks.devices.experiments import Refuted, Unmeasurable
from qdebug.engines.interface import Engine
from qdebug.engines.pauli_images import is_clifford
from qdebug.language.program import statements as s
from qdebug.language.program.conditions import is_classical
from qdebug.language.program.program import Program, assertions_in
from qdebug.language.qasm.frontend import load_program
from qdebug.language.source.diagnostics import InputError
from qdebug.language.source.text import Source, Span
from qdebug.runtime import circuit as c
from qdebug.runtime.explorer import Exact, Explorer, Path
from qdebug.runtime.interpreter.stack import BitPlace
from qdebug.runtime.options import Options
from qdebug.sdks.writing.lowering import Lowering
from qdebug.sdks.writing.openqasm import Qasm3Writer
from qdebug.sdks.writing.unknowns import DependsOnMeasurement, PartialReader

# An assertion whose values depend on measured bits is judged for each value of at most this many.
_MOST_CASE_BITS = 6
# The ideal state is looked at on about this many measurement paths.
_PATHS = 64

# For each block from the outermost, how many operations of it have run, and then which side of a branch is taken.
Position = tuple[int, ...]


@dataclass(eq=False)
class MeasuredSite:
    """One execution of an assertion. It has a claim for each `Pattern` of the measured bits that its values read.

    `holds` is the test that it asserts, if that is about bits alone. It is reached only in shots that meet its
    `guards`. One with a `problem` cannot be measured.
    """

    assertion: s.Assertion
    calls: list[tuple[str, Span]] = field(default_factory=list)
    claims: list[tuple[c.Pattern, Claim]] = field(default_factory=list)
    holds: c.BitCondition | None = None
    position: Position = ()
    guards: tuple[c.BitCondition, ...] = ()
    problem: str = ""


@dataclass(frozen=True, slots=True)
class _SiteMarker(c.FlatAssertion):
    """Holds a site's place in the flat circuit."""

    site: MeasuredSite = field(kw_only=True)


class SitedCircuit:
    """A program's `circuit`, without assertions, and the `sites` that they had in it."""

    def __init__(self, program: Program, options: Options) -> None:
        self.options = replace(options, noise=None)
        lowering = _SiteLowering(program, self.options)
        if lowering.unbound:
            name = lowering.unbound[0]
            raise InputError("missing-input", f"the input `{name}` has no value; give one with --input {name}=VALUE")
        marked, unreached = lowering.as_far_as_possible()
        self.sites: list[MeasuredSite] = []
        self.circuit = replace(marked, body=self._unmarked(marked.body, (), ()), constants={}, lost=[])
        self.sites += unreached

    def _unmarked(
        self, body: Sequence[c.Instruction], outer: Position, guards: tuple[c.BitCondition, ...], problem: str = ""
    ) -> list[c.Instruction]:
        kept: list[c.Instruction] = []
        tested = {bit for guard in guards for bit in guard.bits}
        for each in body:
            here = (*outer, len(kept))
            if isinstance(each, _SiteMarker):
                each.site.position, each.site.guards, each.site.problem = here, guards, each.site.problem or problem
                self.sites.append(each.site)
            elif isinstance(each, c.Branch):
                first = self._unmarked(each.body, (*here, 0), (*guards, each.condition), problem)
                second = self._unmarked(each.otherwise, (*here, 1), (*guards, ~each.condition), problem)
                kept.append(replace(each, body=first, otherwise=second))
            elif isinstance(each, c.Loop):
                in_loop = "it stands in a loop that ends by chance, which a circuit cannot leave halfway"
                kept.append(replace(each, body=self._unmarked(each.body, (*here, 0), guards, in_loop)))
            else:
                kept.append(each)
            if tested and not problem and not tested.isdisjoint(c.written_bits([each])):
                problem = "a bit that decides whether it runs is overwritten before it, so its shots are not known"
        return kept

    def until(self, position: Position) -> list[c.Instruction]:
        """All that runs before this position."""
        return _until(self.circuit.body, position)


def _until(body: Sequence[c.Instruction], position: Position) -> list[c.Instruction]:
    before = list(body[: position[0]])
    if len(position) == 1:
        return before
    branch = body[position[0]]
    assert isinstance(branch, c.Branch)
    condition, side = (~branch.condition, branch.otherwise) if position[1] else (branch.condition, branch.body)
    inner = _until(side, position[2:])
    return [*before, c.Branch(condition, inner, [], span=branch.span)] if inner else before


@dataclass(eq=False)
class SiteCase:
    """The shots in which a site is reached with one pattern of bits. This is what a kind plans its experiment from."""

    whole: SitedCircuit
    site: MeasuredSite
    pattern: c.Pattern
    claim: Claim

    @property
    def conditions(self) -> tuple[c.BitCondition, ...]:
        return (*self.site.guards, c.BitCondition((self.pattern,))) if self.pattern else self.site.guards

    @cached_property
    def ideal_states(self) -> list[tuple[float, Engine]]:
        """The state on each measurement path of a simulation, with its share of the runs.

        Raises `Refuted` if the claim fails on one, and `LimitError` if the program is too large.
        """
        claim, options = self.claim, self.whole.options
        assert isinstance(claim, StateClaim)
        # Any assertion will do to mark the place, since it is not judged.
        marker: list[c.Instruction] = [c.FlatAssertion("assert-sup", tuple(claim.involved))]
        for condition in self.conditions:
            marker = [c.Branch(condition, marker, [])]
        body = self.whole.until(self.site.position)
        applied = (each for each in c.all_instructions(body) if isinstance(each, c.Apply))
        if all(is_clifford(gate) for each in applied for gate in each.gates if gate.qubits):
            options = replace(options, engine="stabilizer")
        text = Qasm3Writer(replace(self.whole.circuit, body=body + marker)).text()
        simulation = _StatesAtAssertion(load_program(Source("<slice>", text), limits=options.limits), options, claim)
        simulation.explore_or_raise()
        for _, engine in simulation.states:
            if (judgement := claim.judge_state(engine)).verdict == "fail":
                raise Refuted(judgement.message)
        total = sum(weight for weight, _ in simulation.states)
        return [(weight / total, engine) for weight, engine in simulation.states]


class NeverReached(Unmeasurable):
    """No run without noise has this case."""


class _StatesAtAssertion(Explorer):
    """Gathers the state at a program's only assertion, on each path."""

    def __init__(self, program: Program, options: Options, claim: Claim) -> None:
        super().__init__(program, options, policy=Exact(_PATHS))
        self._claim = claim
        self.states: list[tuple[float, Engine]] = []

    def explore(self) -> None:
        super().explore()
        if not self.states and not self.errors:
            raise NeverReached("no run of the program was found to get here")

    def follow(self, path: Path) -> None:
        run, claim = path.execution, self._claim
        while run.statement is not None and not isinstance(run.statement, s.Assertion):
            run.step()
        if run.statement is None:
            return
        if found := share_where(run.state.engine_for(claim.involved, claim.letters), claim.condition):
            share, engine = found
            self.states.append((path.weight * share, engine))


class _RegisterReader(PartialReader):
    """Makes a lone bit a register too, as SDKs give counts by register."""

    def bit_at(self, place: BitPlace) -> c.Bit:
        variable = self.variable_at(place)
        self.registers.setdefault(variable, c.BitRegister(place[1], variable.type.width or 1))
        return super().bit_at(place)


class _SiteLowering(Lowering):
    """Leaves each assertion's claims in the circuit, where a translation would leave its text."""

    def __init__(self, program: Program, options: Options) -> None:
        super().__init__(program, options)
        self.run.reader = self.reader = _RegisterReader(self.run)

    def as_far_as_possible(self) -> tuple[c.FlatCircuit, list[MeasuredSite]]:
        """The circuit up to what no circuit can express, and a site for each assertion that it lacks."""
        outermost, program = self.out, self.run.program
        try:
            circuit = self.circuit()
        except InputError as error:
            problem = error.diagnostics[0]
            if problem.code != "untranslatable":
                raise
            where = f"line {problem.span.line} has" if problem.span else "the program has"
            reason = f"no circuit gets here: {where} {problem.message.removeprefix('cannot translate ')}"
            self.out = outermost
            circuit = self._without_constants()
            sites = [
                MeasuredSite(each, problem=reason) for each in _assertions_that_may_run(program, self.run.top_index)
            ]
            return circuit, sites + [MeasuredSite(lost.assertion(), problem=lost.message) for lost in program.lost]
        return circuit, [MeasuredSite(lost.assertion(), problem=lost.message) for lost in circuit.lost]

    def _claim(self, assertion: s.Assertion) -> c.FlatAssertion | None:
        if self.run.frame.inverted:
            return super()._claim(assertion)
        self.reached.add(assertion)
        site = MeasuredSite(assertion, self.run.frame.calls())
        try:
            self._read(site)
        except (Unmeasurable, c.Inexpressible) as problem:
            site.problem = str(problem) if isinstance(problem, Unmeasurable) else f"it is {problem}"
        bits = [bit for pattern, _ in site.claims for bit in pattern] + (site.holds.bits if site.holds else [])
        bits += [bit for _, claim in site.claims for bit in claim.find_bits(self.reader)]
        return _SiteMarker(assertion.form.keyword, (), bits=tuple(bits), site=site)

    def _read(self, site: MeasuredSite) -> None:
        reader, assertion = self.reader, site.assertion
        test = claim_class(assertion.kind).asserted_test(assertion)
        if test and is_classical(test):
            reader.is_pretending = True
            site.claims = [({}, make_claim(self.run, assertion))]
            reader.is_pretending = False
            site.holds = reader.condition_of(test)
        else:
            site.claims = self._claims(assertion, {})

    def _claims(self, assertion: s.Assertion, pattern: c.Pattern) -> list[tuple[c.Pattern, Claim]]:
        self.reader.assumed = pattern
        try:
            return [(pattern, make_claim(self.run, assertion))]
        except DependsOnMeasurement as needed:
            bit = needed.bit
        finally:
            self.reader.assumed = {}
        if bit is None or len(pattern) >= _MOST_CASE_BITS:
            raise Unmeasurable(f"what it claims depends on more than {_MOST_CASE_BITS} measured bits")
        return self._claims(assertion, pattern | {bit: 0}) + self._claims(assertion, pattern | {bit: 1})


def _assertions_that_may_run(program: Program, start: int) -> Iterator[s.Assertion]:
    """The assertions from a top-level statement on, and those of all definitions, which may be called from there."""
    for index, top in enumerate(program.statements):
        if index >= start or isinstance(top, (s.GateDefinition, s.Subroutine)):
            yield from assertions_in([top])
