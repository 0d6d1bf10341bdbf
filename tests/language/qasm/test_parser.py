import random

import pytest

from qdebug.language.program import statements as s
from qdebug.language.program.program import all_nodes
from qdebug.language.qasm.findings import Findings
from qdebug.language.qasm.frontend import parse_expression, parse_statement
from qdebug.language.qasm.lexer import tokenize
from qdebug.language.qasm.parser.statements import Parser
from qdebug.language.source.diagnostics import InputError
from qdebug.language.source.files import decode
from qdebug.language.source.limits import Limits
from qdebug.language.source.text import Source
from tests.support.qasm_trees import ASSERTING, TOUR, problems, read, shape


@pytest.mark.parametrize("text", [TOUR, ASSERTING], ids=["tour", "assertions"])
def test_every_construct_loads_and_each_span_holds_its_parts(text):
    analysis = read(text)
    assert analysis.diagnostics == []
    for statement in analysis.program.statements:
        for node in all_nodes(statement):
            assert statement.span.start <= node.span.start < node.span.end <= statement.span.end
            assert node.span.text == node.span.text.strip()


def test_spans_are_exact():
    call = parse_statement("ctrl(2) @ rx( (a + 1) * 2 )  q[0] , r ;", 3)
    assert [node.span.text for node in all_nodes(call)][1:] == [
        *("(a + 1) * 2", "a + 1", "a", "1", "2"),
        *("q[0]", "0", "r"),
        *("ctrl(2)", "2"),
    ]
    assert call.name_span.text == "rx"


@pytest.mark.parametrize(
    ("text", "version"),
    [
        ("OPENQASM 2.0; qubit q;", 2),
        ("// note\nOPENQASM 3; qreg q[1];", 3),
        ("OPENQASM 2; qreg q[1];", 2),
        ("qreg q[1]; // one qubit only\n/* stdgates.inc */", 2),
        ("qreg qubit[1]; h qubit[0];", 2),
        ("qubit[2] q;", 3),
        ('include "stdgates.inc"; qreg q[1];', 3),
    ],
)
def test_version(text, version):
    analysis = read(text)
    assert (analysis.program.version, analysis.diagnostics) == (version, [])


@pytest.mark.parametrize(
    ("text", "version", "same_as"),
    [
        ("-a^b^c*2", 2, "(-(a**(b**c)))*2"),
        ("a^b*c", 3, "a^(b*c)"),
        ("2**-1*3", 3, "(2**(-1))*3"),
        ("a - b - c", 3, "(a - b) - c"),
        ("a || b && c | d ^ e & f == g < h << i + j * k", 3, "a||(b&&(c|(d^(e&(f==(g<(h<<(i+(j*k)))))))))"),
        ("+1_000", 3, "1000"),
    ],
)
def test_precedence(text, version, same_as):
    assert shape(parse_expression(text, version)) == shape(parse_expression(same_as, 3))


def test_version_2_has_real_division_and_exclusive_or_only_between_bits():
    assert parse_expression("1/2", 2).operator == "/."
    assert parse_expression("1/2", 3).operator == "/"
    assert read("creg c[3]; c[0] = c[1] ^ c[2];").program.statements[1].value.operator == "^"


def test_console_input():
    assert isinstance(parse_statement("cx q[0], q[1]", 2), s.GateCall)
    assert isinstance(parse_statement("c = measure q;", 3), s.Assignment)
    for text in ("", "h q; h q", "h q[", "1 +", "if (a) { h q"):
        with pytest.raises(InputError):
            parse_statement(text, 3)
    with pytest.raises(InputError, match="expected the end of the input"):
        parse_expression("1 2", 3)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be"])
@pytest.mark.parametrize("newline", ["\r\n", "\r"])
def test_encodings_line_ends_and_odd_spaces_change_nothing(encoding, newline):
    text = ASSERTING.replace("\n", newline).replace("h a", "h\u00a0a").replace("cx a", "cx\ta")
    analysis = read(decode(text.encode(encoding), "test.qasm").text)
    assert analysis.diagnostics == []
    expected = read(ASSERTING).program.statements
    assert shape(analysis.program.statements) == shape(expected)
    assert [each.span.line for each in analysis.program.statements] == [each.span.line for each in expected]


def test_comments_and_pragmas_are_kept_but_assertions_are_statements():
    program = read("// a\nqreg q[1]; /* b */\n//% test one\n//% assert-sup q\nh q; // c").program
    assert [comment.text for comment in program.comments] == ["// a", "/* b */", "//% test one", "// c"]
    assertion = program.statements[1]
    assert (assertion.span.text, assertion.in_comment) == ("assert-sup q", True)


def test_an_assertion_in_a_comment_never_becomes_the_body_of_an_if():
    after = read("qreg q[1]; creg c[1]; if (c == 1) x q; //% assert-sup q\n").program.statements
    assert [type(each) for each in after[2:]] == [s.If, s.Assertion]
    inside = "qreg q[1]; creg c[1]; if (c == 1) //% assert-sup q\n x q;"
    assert problems(inside) == [("misplaced-statement", "//% assert-sup q")]


def test_tokens_cover_all_but_white_space():
    for text in (TOUR, ASSERTING, "h “q” − /* open"):
        tokens = list(tokenize(Source("test.qasm", text)))
        assert "".join("".join(token.span.text.split()) for token in tokens) == "".join(text.split())
    verbatim = [token.span.text for token in tokenize(Source("test.qasm", TOUR)) if token.kind == "verbatim"]
    assert verbatim == [
        "pragma anything at all; {",
        "{ frame f = newframe(d0, 5e9, 0); }",
        "{ play(f, { 1 }); }",
        "@bind anything",
    ]


def _nearly_simple_statement(rng):
    def operand():
        name = rng.choices(["q", "c", "$1", "$01", "end", "if", "qé", "pi"], [20, 9, 3, 1, 1, 1, 1, 1])[0]
        return name + rng.choices(["", "[0]", "[012]", "[ 1]", "[i]", "[1][2]"], [5, 20, 3, 1, 1, 1])[0]

    def argument():
        factors = ["pi", "2", "0.25", "1.", "1e-3", "2.5e-07", "-pi", "-3", "-0.5"] * 4 + [
            "1e3",
            ".5",
            "pi2",
            "- 1",
            "1s",
        ]
        operator = rng.choices(["*", "/", " * ", " / ", "**", "-", "//", "/*"], [9, 9, 3, 3, 1, 1, 0.2, 0.05])[0]
        return operator.join(rng.choices(factors, k=rng.randint(1, 3)))

    comma = rng.choice([",", ", ", ",", ", ", " ,"])
    name = rng.choices(["h", "cx", "u3", "reset", "barrier", "inv", "bit", "assert"], [9, 9, 9, 1, 1, 1, 1, 1])[0]
    arguments = rng.choice(["", f"({comma.join(argument() for _ in range(rng.randint(0, 3)))})"])
    call = f"{name}{arguments} {comma.join(operand() for _ in range(rng.randint(1, 4)))}"
    statement = rng.choice(
        [call, call, call, f"measure {operand()} -> {operand()}", f"{operand()} = measure {operand()}"]
    )
    return (
        statement
        + rng.choices([";\n", "; ", ";\r\n  ", "; // c\n", "\n", ";//% assert-sup q\n"], [20, 3, 3, 2, 1, 1])[0]
    )


@pytest.mark.parametrize("version", [2, 3])
def test_the_shortcut_builds_what_the_parser_builds(version):
    rng = random.Random(version)
    for _ in range(500):
        source = Source("test.qasm", "".join(_nearly_simple_statement(rng) for _ in range(5)))
        results = []
        for shortcut in (True, False):
            findings = Findings(Limits())
            parser = Parser(source, version, findings)
            parser.takes_shortcut = shortcut
            results.append((shape(parser.statements(), spans=True), findings.diagnostics, findings.comments))
        assert results[0] == results[1], source.text
