"""Statement nodes. A statement's span runs from its first character to its `;` or `}`."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import field
from typing import TYPE_CHECKING, Literal, NamedTuple, TypeVar

from qdebug.language.program.expressions import Expression, Node, Reference, TypeSpec, tree_node
from qdebug.language.source.text import Source, Span

if TYPE_CHECKING:
    from qdebug.language.gates.channel import Channel
    from qdebug.language.gates.gate import Gate, Unitary
    from qdebug.language.program.values import Type, Value
    from qdebug.language.qasm.assertions.part import Form, Part, PartRole

P = TypeVar("P", bound="Part")


class Statement(Node):
    __slots__ = ()


Body = tuple[Statement, ...]


@tree_node
class Include(Statement):
    """In a `Program`, the included statements follow this one. `source` is None for a built-in library."""

    path: str
    path_span: Span
    source: Source | None = None


@tree_node
class Named(Statement):
    """A statement that brings a name into scope."""

    name: str
    name_span: Span


@tree_node
class QubitDeclaration(Named):
    """A global declaration, or one in a `def`, where each call gets fresh qubits."""

    size: Expression | None


@tree_node
class Declaration(Named):
    """A `scratch` variable is not written in the program and is none of its outputs. It keeps a feed-forward result."""

    type: TypeSpec
    value: Expression | None = None
    qualifier: Literal["const", "input", "output", "scratch"] | None = None


@tree_node
class Alias(Named):
    """`let`: references to qubits or to bits, joined by `++`."""

    parts: tuple[Reference, ...]


@tree_node
class Parameter(Node):
    """A parameter of a gate (`type` is None) or of a `def`, or a loop's variable. The span is that of the name."""

    name: str
    type: TypeSpec | None = None


@tree_node
class GateDefinition(Named):
    """`body` is None for an `opaque` gate, and for an SDK's matrix gate, which has `unitary` instead.

    Noise that is written in a circuit is called like a gate, and has a `channel`.
    """

    parameters: tuple[Parameter, ...]
    qubits: tuple[Parameter, ...]
    body: Body | None
    unitary: Unitary | None = None
    channel: Channel | None = None


@tree_node
class Subroutine(Named):
    """A `def`; or an `extern`, whose `body` is None and whose parameters have empty names."""

    parameters: tuple[Parameter, ...]
    returns: TypeSpec | None
    body: Body | None


Definition = GateDefinition | Subroutine


@tree_node
class Modifier(Node):
    kind: Literal["ctrl", "negctrl", "inv", "pow"]
    argument: Expression | None = None


class PlainCall(NamedTuple):
    """A gate call with constant parameters, such as `rz(pi/2) q[3];`, in the form that is quickest to read and run.

    Calls share their `operands`, whose spans are therefore those of the first call that has them. `written_at` makes
    the ordinary call, with nodes of its own, from the text of `span`.
    """

    parameters: tuple[float, ...]
    operands: tuple[Reference, ...]
    span: Span
    written_at: Callable[[Span], GateCall]


@tree_node
class GateCall(Statement):
    """A call of a gate or of `gphase`. Modifiers are in the order written, so the last applies first.

    `bystanders` are qubits written after a `gphase` without controls, which acts on none of them.
    A call that has a `plain` form gets its `name_span`, `arguments` and `operands` when one of them is first read.
    """

    name: str
    name_span: Span
    arguments: tuple[Expression, ...]
    operands: tuple[Reference, ...]
    modifiers: tuple[Modifier, ...] = ()
    bystanders: tuple[Reference, ...] = ()
    plain: PlainCall | None = field(default=None, init=False)

    @classmethod
    def of_plain(cls, name: str, plain: PlainCall) -> GateCall:
        call = object.__new__(cls)
        call.span, call.name, call.plain = plain.span, name, plain
        call.modifiers = call.bystanders = ()
        return call

    def make_nodes(self) -> None:
        assert self.plain is not None
        written = self.plain.written_at(self.plain.span)
        self.name_span, self.arguments, self.operands = written.name_span, written.arguments, written.operands

    # Hidden from type checkers, which would take any misspelt attribute for this.
    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> object:
            if name in ("name_span", "arguments", "operands"):
                self.make_nodes()
            return object.__getattribute__(self, name)


@tree_node
class Assignment(Statement):
    """An assignment, or `measure q -> c`. `operator` is None for `=`, and the binary operator of `+=` and its kin."""

    target: Reference
    value: Expression
    operator: str | None = None


@tree_node
class ExpressionStatement(Statement):
    """A call or a measurement whose value is dropped."""

    value: Expression


@tree_node
class Reset(Statement):
    operands: tuple[Reference, ...]


@tree_node
class Idle(Statement):
    """Leaves the state alone."""

    kind: Literal["barrier", "delay", "nop"]
    operands: tuple[Reference, ...]
    duration: Expression | None = None


@tree_node
class Block(Statement):
    """Bare braces, or a `box`."""

    body: Body
    is_box: bool = False
    duration: Expression | None = None


@tree_node
class If(Statement):
    condition: Expression
    body: Body
    otherwise: Body = ()


@tree_node
class SwitchCase(Node):
    """`values` is None for `default`."""

    values: tuple[Expression, ...] | None
    body: Body


@tree_node
class Switch(Statement):
    subject: Expression
    cases: tuple[SwitchCase, ...]


@tree_node
class For(Statement):
    """`values` is a `Range`, `Braces`, or an array or bit register."""

    variable: Parameter
    values: Expression
    body: Body


@tree_node
class While(Statement):
    condition: Expression
    body: Body


@tree_node
class Jump(Statement):
    kind: Literal["break", "continue", "end"]


@tree_node
class Return(Statement):
    value: Expression | None


class NoiseChannel(NamedTuple):
    """Noise that a program itself states, as a `.stim` file does. A noiseless run skips it.

    Each of `groups`, which are qubits by number, independently gets at most one of `paulis`: a letter of IXYZ for each
    qubit, with its probability. In a `chain`, an "else" acts only if none has since the last "first".
    The rest is about the bits that the statement just before has written. If it `is_heralded`, the k-th becomes 1 when
    the k-th group gets a Pauli, be that I. Each is wrong with the probability `flip`.
    """

    groups: tuple[tuple[int, ...], ...] = ()
    paulis: tuple[tuple[str, float], ...] = ()
    chain: str | None = None
    is_heralded: bool = False
    flip: float = 0.0


@tree_node
class Directive(Statement):
    """Text for other tools, kept unread. A `defcal` has the `name` of the gate that it calibrates."""

    kind: Literal["pragma", "annotation", "defcalgrammar", "cal", "defcal"]
    name: str | None = None
    noise: NoiseChannel | None = None


@tree_node
class Given(Statement):
    """Declares variables and applies gates, to set up a part of a program that runs by itself. No file holds one."""

    variables: Mapping[str, tuple[Type, Value]]
    gates: Sequence[Gate] = ()


@tree_node
class Assertion(Statement):
    """`parts` are those of its `form` that were written. In a `//%` comment, its span starts at `assert`."""

    form: Form
    parts: tuple[Part, ...] = ()
    in_comment: bool = False
    # What to say of a failure, where the user never wrote the assertion's own terms.
    failure: str = ""
    # In a program that replays a failure: the kind of the assertion that failed.
    stands_for: str = ""

    @property
    def kind(self) -> str:
        return self.form.kind

    @property
    def targets(self) -> tuple[Reference, ...]:
        return tuple([target for part in self.parts for target in part.targets])

    def find(self, wanted: type[P]) -> P | None:
        for part in self.parts:
            if isinstance(part, wanted):
                return part
        return None

    def part(self, wanted: type[P]) -> P:
        """The part of this class, which the assertion's kind must not be able to leave out."""
        part = self.find(wanted)
        assert part is not None
        return part

    def parts_in(self, *roles: PartRole) -> list[Part]:
        return [part for part in self.parts if part.role in roles]
