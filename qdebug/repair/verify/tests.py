"""The tests of a file, as something that a repair must pass."""

from __future__ import annotations

from dataclasses import replace

from qdebug.checks.results import Hit
from qdebug.checks.testing.expectation import Expectation
from qdebug.checks.testing.outcomes import CountsExpectation
from qdebug.checks.testing.runner import Runner, judge_expectations
from qdebug.checks.testing.suite import OWN_RUNTIME, Test, program_of, read_suite
from qdebug.language.program import expressions as e
from qdebug.language.program import statements as s
from qdebug.language.program.program import Program, all_nodes, all_statements
from qdebug.language.source.diagnostics import InputError
from qdebug.repair.outline import Outline
from qdebug.repair.verify.verifier import Ruling
from qdebug.runtime.options import Options
from qdebug.runtime.outputs import output_declarations


class OwnTests:
    """A file's tests. `names` are those that can be simulated, and `on_hardware` the others.

    No edit touches a pragma, so they are read once, from the original.
    """

    def __init__(self, program: Program) -> None:
        suite = read_suite(program)
        if problems := [each for each in suite.diagnostics if each.severity == "error"]:
            raise InputError.of(problems)
        self._program = program
        self._tests = {test.name: test for test in suite.tests if test.backend != "hardware"}
        self.names = list(self._tests)
        self.on_hardware = [test.name for test in suite.tests if test.backend == "hardware"]
        self.on_sdks = [name for name, test in self._tests.items() if test.runtime != OWN_RUNTIME]

    def program_of(self, program: Program, name: str) -> Program:
        return program_of(program, self._test(program, name))

    def rulings(self, program: Program, name: str, options: Options) -> list[Ruling]:
        test = self._test(program, name)
        judged = judge_expectations(program, test, options).expectations
        return [_ruling(test, each, hit) for each, hit in zip(test.expectations, judged, strict=True)]

    def unlucky(self, options: Options) -> list[str]:
        """The tests that `qdebug test` fails by their own seeds. Ask only once their exact distributions pass."""
        runner = Runner(options, lambda _name, _version, plain: plain)
        seeded = (test for test in self._tests.values() if test.seed is not None and test.runtime == OWN_RUNTIME)
        return [test.name for test in seeded if runner.run(self._program, test)[0].status == "fail"]

    def protected(self, outline: Outline) -> set[s.Statement]:
        """The statements that give the tests' outputs their meaning. To edit one is to change what a test expects."""
        names = set()
        for name, test in self._tests.items():
            whole = {each.name for each in output_declarations(self.program_of(outline.program, name))}
            for expectation in test.expectations:
                names |= {bit.name for bit in expectation.bits if bit.name} or whole
        return _writers(outline, names)

    def _test(self, program: Program, name: str) -> Test:
        return replace(self._tests[name], definition=program.subroutines[name])


def _ruling(test: Test, expectation: Expectation, hit: Hit) -> Ruling:
    if hit.verdict == "undecided":
        return Ruling("undecided", f"in `{test.name}`, {hit.message}")
    is_on_outcomes = isinstance(expectation, CountsExpectation) and test.backend == "ideal"
    return Ruling(hit.verdict, hit.message, expectation.loss(hit), is_on_outcomes)


def _writers(outline: Outline, names: set[str]) -> set[s.Statement]:
    """The statements that write these variables, those round them, and in turn the writers of what they all read.

    It goes by name alone, and so errs towards too many.
    """
    found: set[s.Statement] = set()
    while True:
        more = {each for each in outline.places if _written_name(each) in names}
        for callee in {callee for each in more for callee in outline.program.callees(each)}:
            more.update(each for each in all_statements([callee]) if isinstance(each, s.Return))
        more |= {owner for each in more for owner in outline.places[each][0].owners()}
        if more <= found:
            return found
        found |= more
        for read in filter(None, map(_read_part, more)):
            names = names | {node.name for node in all_nodes(read) if isinstance(node, e.Reference)}


def _written_name(statement: s.Statement) -> str | None:
    if isinstance(statement, s.Assignment):
        return statement.target.name
    return statement.name if isinstance(statement, (s.Declaration, s.QubitDeclaration, s.Alias)) else None


def _read_part(statement: s.Statement) -> e.Node | None:
    """The statement without its blocks."""
    if isinstance(statement, (s.If, s.While)):
        return statement.condition
    if isinstance(statement, s.For):
        return statement.values
    if isinstance(statement, s.Switch):
        return statement.subject
    return None if isinstance(statement, (s.Subroutine, s.Block)) else statement
