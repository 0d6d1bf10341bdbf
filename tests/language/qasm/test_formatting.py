import random

import pytest

from qdebug.language.qasm.formatting import format_text
from qdebug.language.qasm.frontend import analyse
from qdebug.language.qasm.lexer import tokenize
from qdebug.language.source.diagnostics import InputError
from qdebug.language.source.files import read_source
from qdebug.language.source.text import Source
from tests.support.corpus import corpus_files
from tests.support.programs import SAMPLES
from tests.support.qasm_trees import ASSERTING, TOUR, shape

# Larger corpus files are generated lists of gates; their start stands for the rest.
_LINES = 400


def formatted(text, **options):
    return format_text(Source("test.qasm", text), **options)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("\n\n  qreg q [ 2 ] ;h q[0] ;  \n\n\n\ncx q[0] ,q[1];", "qreg q[2]; h q[0];\n\ncx q[0], q[1];"),
        ("measure q->c;if(c==1)x q;", "measure q -> c; if (c == 1) x q;"),
        ("u3( pi/2,- pi /4 , a*-b )q;", "u3(pi/2, -pi / 4, a * -b) q;"),
        ("ctrl( 2 )@inv@x a,b,c;", "ctrl(2) @ inv @ x a, b, c;"),
        ("qubit q;for int i in[0 : 2 :-4]{x q;}", "qubit q; for int i in [0:2:-4] { x q; }"),
        ("array[int[8],2] a={ 1,-2 };int k=int[4] (a[0]);", "array[int[8], 2] a = {1, -2}; int k = int[4](a[0]);"),
        ("assert-eq .9,q{0.6|01> -  0.8i|10>}", "assert-eq .9, q { 0.6|01> - 0.8i|10> }"),
        ('assert-counts c{"0":.5,"1" :.5}atol = .1;', 'assert-counts c { "0": .5, "1": .5 } atol=.1;'),
        ("assert-that prob(q==1)~=1 atol =.1;", "assert-that prob(q == 1) ~= 1 atol=.1;"),
        ("assert-eq q{0.5-0.5i,1}\nassert-sup q\n h q;", "assert-eq q { 0.5-0.5i, 1 }\nassert-sup q\nh q;"),
        ("gate g a\n  {\n// why\n h a;    // so\n   }", "gate g a\n{\n  // why\n  h a;    // so\n}"),
        ("qubit q;\nif (a)\nif (b)\nx q;\nelse\ny q;", "qubit q;\nif (a)\n  if (b)\n    x q;\n  else\n    y q;"),
        ("qubit q;if (a) {\nx q;\n}else if (b) {\ny q;\n}", "qubit q; if (a) {\n  x q;\n} else if (b) {\n  y q;\n}"),
        ("cx a,\nb;\nrx(\n1\n) a;", "cx a,\n  b;\nrx(\n  1\n) a;"),
        (
            "qubit q;{\n/* a\n     b */\n//%  assert-sup   q\n}",
            "qubit q; {\n  /* a\n     b */\n  //%  assert-sup   q\n}",
        ),
        ("qubit q;\n  pragma  a {  b\ncal {  x  =1;\n }", "qubit q;\npragma  a {  b\ncal {  x  =1;\n }"),
    ],
)
def test_layout(text, expected):
    assert formatted(text) == expected + "\n"


def test_line_ends_and_the_indent_are_the_users():
    assert formatted("gate g a {\r\nh a;\r\n}", indent="\t") == "gate g a {\r\n\th a;\r\n}\r\n"
    assert formatted(" \n") == ""


def test_a_syntax_error_is_refused_but_an_unknown_name_is_not():
    with pytest.raises(InputError):
        formatted("cx a b;")
    assert formatted("nothing  here;") == "nothing here;\n"


def assert_only_white_space_changes(source):
    once = Source(source.name, format_text(source), source.path)
    assert format_text(once) == once.text
    assert [each.span.text for each in tokenize(once)] == [each.span.text for each in tokenize(source)]
    before, after = analyse(source), analyse(once)
    assert shape(after.program.statements) == shape(before.program.statements)
    assert [each.code for each in after.diagnostics] == [each.code for each in before.diagnostics]


@pytest.mark.parametrize("path", corpus_files("corpus/**/*.qasm"))
def test_corpus_files_keep_their_meaning(path):
    source = read_source(path)
    if len(source.line_starts) > _LINES:
        head = source.text[: source.line_starts[_LINES]]
        source = Source(source.name, head + "}" * (head.count("{") - head.count("}")), path)
    assert_only_white_space_changes(source)


@pytest.mark.parametrize("path", sorted(SAMPLES.rglob("*.qasm")), ids=lambda path: f"{path.parent.name}/{path.name}")
def test_the_samples_are_formatted(path):
    assert format_text(read_source(path)) == path.read_text()


@pytest.mark.parametrize("text", [TOUR, ASSERTING], ids=["every-construct", "every-assertion"])
def test_any_white_space_and_comments_between_tokens(text):
    chance, tried = random.Random(1), 0
    for _ in range(100 if text is ASSERTING else 12):
        pieces, position = [], 0
        for _, span in tokenize(Source("", text)):
            gap = text[position : span.start]
            is_tight = text.endswith(("|", "/"), 0, span.start) or span.text in ("|", ">")
            extra = "" if is_tight else chance.choice([""] * 6 + [" ", "\t ", "/* c */", "\n", " // c\n\n\n"])
            pieces += [gap, extra, span.text]
            position = span.end
        source = Source("test.qasm", "".join(pieces))
        if not analyse(source).errors:
            tried += 1
            assert_only_white_space_changes(source)
    assert tried >= 5
