"""Reading the tests of a program: their settings, their expectations, and what is wrong with their pragmas."""

from __future__ import annotations

import re
from bisect import bisect_right
from dataclasses import dataclass, field, replace

from qdebug.checks.testing import outcomes, structure
from qdebug.checks.testing.expectation import PREFIX, Expectation, Words
from qdebug.checks.testing.outcomes import Distance, ReferenceDistribution
from qdebug.language.gates.hints import gate_hint
from qdebug.language.program import expressions as e
from qdebug.language.program import statements as s
from qdebug.language.program.operators import FUNCTIONS
from qdebug.language.program.program import Program, all_nodes, all_statements
from qdebug.language.qasm.assertions.near_misses import visible
from qdebug.language.source.diagnostics import Diagnostic, InputError, Severity, did_you_mean
from qdebug.language.source.text import Span
from qdebug.runtime.outputs import output_declarations
from qdebug.runtime.relevance import Relevance
from qdebug.sdks.registry import SDKS

BACKENDS = ("ideal", "noisy", "hardware")
OWN_RUNTIME = "qdebug"
# An SDK can run a test if it has a route with no name, which leads to its own simulator.
RUNTIMES = (OWN_RUNTIME, *(name for name, sdk in SDKS.items() if "" in sdk.routes))
MAX_SHOTS = 10**9

_KINDS: dict[str, type[Expectation]] = {
    kind.word: kind
    for kind in (
        outcomes.ExpectedOutput,
        outcomes.ReferenceDistribution,
        outcomes.Marginal,
        outcomes.Observable,
        outcomes.Entropy,
        outcomes.Correlation,
        outcomes.ExpectedProbability,
        outcomes.MostFrequent,
        outcomes.Fidelity,
        structure.Entangled,
        structure.GateSet,
        structure.Depth,
    )
}
# For each setting, an example of its value and what it means.
_SETTINGS = {
    "shots": ("4096", "How many times the test is sampled."),
    "seed": ("42", "Makes the samples repeat."),
    "backend": ("ideal", "Whether the test runs with noise."),
    "runtime": ("qiskit", "The simulator that runs the test."),
    "runtime_version": ('"2.3.0,2.4.0"', "The versions of the SDK to run the test on."),
}
# An example of each pragma and what it means, for hints and for editors.
SETTINGS = {name: f"{name} {example}" for name, (example, _) in _SETTINGS.items()}
EXPECTATIONS = {word: f"expect {word} {kind.example}" for word, kind in _KINDS.items()}
SUMMARIES = {name: summary for name, (_, summary) in _SETTINGS.items()}
SUMMARIES |= {word: kind.summary for word, kind in _KINDS.items()}

_VERSION = re.compile(r"\d{1,4}(\.\d{1,4}){1,2}((a|b|rc|\.post)\d{1,4})?")
_STARTS_PRAGMA = re.compile(rf"{PREFIX}\s*\w")
_GARBLED = re.compile(
    r"(?P<marker>///?[^\w/]*?)\s*"
    rf"(?=(?P<expect>expect)\s+({'|'.join(EXPECTATIONS)})\b|(shots|seed)\s+\d+\s*$|backend\s+noisy\s*$)"
)


@dataclass(slots=True)
class Test:
    """A test as it is written.

    `seed` is None for a random one. `problems` are the errors in its pragmas, which keep it from running.
    """

    definition: s.Subroutine
    shots: int = 1024
    seed: int | None = None
    backend: str = "ideal"
    runtime: str = OWN_RUNTIME
    versions: tuple[str, ...] = ()
    expectations: list[Expectation] = field(default_factory=list)
    problems: list[Diagnostic] = field(default_factory=list)

    @property
    def name(self) -> str:
        return self.definition.name


@dataclass(frozen=True, slots=True)
class Setting:
    """A pragma such as `//% shots 4096`."""

    span: Span
    name: str
    value: int | str | tuple[str, ...]


def parse_pragma(span: Span) -> Setting | Expectation:
    """Reads one `//%` line. Raises `InputError`."""
    words = Words(span, len(PREFIX))
    name = words.one_of("a directive", (*SETTINGS, "expect"))
    pragma: Setting | Expectation
    if name == "expect":
        words.form = ""
        kind = words.one_of("an expectation", EXPECTATIONS)
        words.form = f"it like `{PREFIX} {EXPECTATIONS[kind]}`"
        pragma = _KINDS[kind].read(span, words)
    else:
        words.form = f"it like `{PREFIX} {SETTINGS[name]}`"
        pragma = Setting(span, name, _setting(words, name))
    words.finish()
    return pragma


def _setting(words: Words, name: str) -> int | str | tuple[str, ...]:
    if name in ("backend", "runtime"):
        words.form = ""
        return words.one_of(f"a {name}", BACKENDS if name == "backend" else RUNTIMES)
    if name == "runtime_version":
        versions = tuple(dict.fromkeys(part.strip() for part in words.quoted("versions").split(",")))
        for version in versions:
            if not _VERSION.fullmatch(version):
                raise words.error(f"`{version}` is not an exact version")
        return versions
    number = words.whole()
    if name == "shots" and not 1 <= number <= MAX_SHOTS:
        raise words.error(f"a test takes from 1 to {MAX_SHOTS:,} shots")
    return number


@dataclass(slots=True)
class Suite:
    """The tests of one file, in order. `diagnostics` has every problem with a pragma, in a test or outside."""

    tests: list[Test] = field(default_factory=list)
    diagnostics: list[Diagnostic] = field(default_factory=list)

    def named(self, name: str) -> Test:
        for test in self.tests:
            if test.name == name:
                return test
        raise InputError("no-tests", f"there is no test `{name}`{did_you_mean(name, (t.name for t in self.tests))}")


def is_test(statement: s.Statement) -> bool:
    return isinstance(statement, s.Subroutine) and statement.body is not None and statement.name.startswith("test")


def read_suite(program: Program) -> Suite:
    """Tests in included files are left to those files."""
    own = [each for each in program.subroutines.values() if is_test(each) and each.span.source is program.source]
    suite = Suite([Test(each) for each in own if not each.parameters])
    written: dict[str, list[Setting | Expectation]] = {test.name: [] for test in suite.tests}
    garbled: dict[str, list[Diagnostic]] = {test.name: [] for test in suite.tests}
    for comment in (each for each in program.comments if each.source is program.source):
        place = bisect_right(own, comment.start, key=lambda each: each.span.start) - 1
        home = own[place] if place >= 0 and comment.start < own[place].span.end else None
        if not _STARTS_PRAGMA.match(comment.text):
            if home and not home.parameters and (mistake := _garbled(comment)):
                garbled[home.name].append(mistake)
        elif home is None or home.parameters:
            where = "a test takes no parameters" if home else "a pragma belongs inside a `def test…()`"
            suite.diagnostics.append(Diagnostic("misplaced-pragma", f"this has no effect: {where}", comment))
        else:
            try:
                written[home.name].append(parse_pragma(comment))
            except InputError as error:
                suite.named(home.name).problems += error.diagnostics
    for test in suite.tests:
        found = _configure(test, written[test.name]) + _check(program, test) + garbled[test.name]
        test.problems += [each for each in found if each.severity == "error"]
        suite.diagnostics += test.problems + [each for each in found if each.severity == "warning"]
    suite.diagnostics.sort(key=lambda each: (each.line, each.column))
    return suite


def program_of(program: Program, test: Test) -> Program:
    """The file's set-up and then a call of the test. Other global statements are the file's own program."""
    place = test.definition.name_span
    call = s.ExpressionStatement(place, e.Call(place, test.name, place, ()))
    kept = tuple(each for each in program.statements if _is_set_up(each))
    return replace(program, statements=(*kept, call), warnings=[], entry=test.definition)


def _is_set_up(statement: s.Statement) -> bool:
    """Declarations, and assignments that touch no qubit."""
    if isinstance(statement, s.Assignment):
        return not any(isinstance(node, e.Measure) or _is_own_call(node) for node in all_nodes(statement))
    return isinstance(statement, (s.Named, s.Directive))


def _is_own_call(node: e.Node) -> bool:
    return isinstance(node, e.Call) and node.name not in FUNCTIONS


def _garbled(comment: Span) -> Diagnostic | None:
    """An expectation with a `%` was surely meant to be judged. One without may have been commented out."""
    text = visible(comment.text)
    found = _GARBLED.match(text)
    if not found:
        return None
    spelling = f"{PREFIX} {text[found.end() :]}"
    message = f"this is a plain comment, which is not checked; write `{spelling}`"
    severity: Severity = "error" if found["expect"] and "%" in found["marker"] else "warning"
    return Diagnostic("garbled-pragma", message, comment, severity, replacement=spelling)


def _configure(test: Test, pragmas: list[Setting | Expectation]) -> list[Diagnostic]:
    found: list[Diagnostic] = []
    settings: dict[str, Setting] = {}
    for setting in (each for each in pragmas if isinstance(each, Setting)):
        if first := settings.get(setting.name):
            related = ((first.span, "first set here"),)
            found.append(Diagnostic("invalid-pragma", f"`{first.name}` is set twice", setting.span, related=related))
        settings[setting.name] = setting
        setattr(test, "versions" if setting.name == "runtime_version" else setting.name, setting.value)
    if test.versions and "runtime" not in settings:
        test.runtime = "qiskit"
    elif test.versions and test.runtime == OWN_RUNTIME:
        message, hint = "only an SDK runs at other versions", f"write `{PREFIX} {SETTINGS['runtime']}`"
        found.append(Diagnostic("invalid-pragma", message, settings["runtime_version"].span, help=hint))
    return found + _attach_references(test, [each for each in pragmas if isinstance(each, Expectation)])


def _attach_references(test: Test, expectations: list[Expectation]) -> list[Diagnostic]:
    """A metric uses the reference above it, or else the first one below."""
    found: list[Diagnostic] = []
    references = [each for each in expectations if isinstance(each, ReferenceDistribution)]
    current, used = next(iter(references), None), set()
    for each in expectations:
        if isinstance(each, ReferenceDistribution):
            current = each
        elif not isinstance(each, Distance):
            test.expectations.append(each)
        elif current is None:
            hint = f"add one like `{PREFIX} {EXPECTATIONS['distribution']}`"
            found.append(Diagnostic("invalid-pragma", f"`{each.kind}` needs a reference", each.span, help=hint))
        else:
            used.add(current.span)
            test.expectations.append(replace(each, reference=current.probabilities))
    for unused in (each for each in references if each.span not in used and not test.problems):
        message = "nothing is compared with this reference"
        hint = f"add `{PREFIX} expect distribution hellinger <= 0.05`"
        found.append(Diagnostic("unused-reference", message, unused.span, "warning", hint))
    return found


def _check(program: Program, test: Test) -> list[Diagnostic]:
    """Finds the problems that show without running the test. Widths are checked later, against the outcomes."""
    whole = program_of(program, test)
    names = [each.name for each in output_declarations(whole)]
    if any(bit.name not in (None, *names) for expectation in test.expectations for bit in expectation.bits):
        names += [each.name for each in all_statements(whole.statements) if isinstance(each, s.QubitDeclaration)]
    found = []
    for expectation in test.expectations:
        for name in (bit.name for bit in expectation.bits if bit.name is not None and bit.name not in names):
            message = f"this test has no bit register `{name}`{did_you_mean(name, names)}"
            found.append(Diagnostic("invalid-pragma", message, expectation.span))
        for gate in (name for name in expectation.gates if not _is_gate(program, name)):
            message = f"there is no gate `{gate}`{gate_hint(gate, program.gates)}"
            found.append(Diagnostic("unknown-gate-in-set", message, expectation.span, "warning"))
    if not test.expectations and not test.problems and Relevance(whole).last_assertion < 0:
        message = f"`{test.name}` has no expectation and no assertion, so it checks nothing"
        found.append(Diagnostic("empty-test", message, test.definition.name_span, "warning"))
    return found


def _is_gate(program: Program, name: str) -> bool:
    return (
        name in program.gates or name in ("measure", "reset", "barrier", "delay") or bool(program.built_in_gate(name))
    )
