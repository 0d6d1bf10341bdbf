"""What is read from Python's syntax, against what Python itself does."""

import ast
import warnings

import pytest

from qdebug.language.source.python_syntax import defaults_of, imports_of, member_named, parse_python


@pytest.mark.parametrize(
    "statement",
    ["import os.path", "import json.decoder as d, math", "from json import decoder", "from json import tool as t"],
)
def test_an_import_defines_what_python_would(statement):
    variables = {}
    exec(statement, variables)
    del variables["__builtins__"]
    found = {each.variable: each.variable_path for each in imports_of(parse_python(statement).body)}
    assert found == {name: module.__name__ for name, module in variables.items()}


@pytest.mark.parametrize(
    ("statement", "expression", "member"),
    [
        ("import qdebug as qd", "qd.verify", "verify"),
        ("import qdebug.api", "qdebug.verify", "verify"),
        ("from qdebug import verify as prove", "prove", "verify"),
        ("from qdebug import *", "verify", "verify"),
        ("from qdebug import verify as prove", "verify", ""),
        ("from .qdebug import verify", "verify", ""),
        ("import other as qd", "qd.verify", ""),
    ],
)
def test_a_member_is_known_under_any_name(statement, expression, member):
    imports = imports_of(parse_python(statement).body)
    assert member_named(ast.parse(expression, mode="eval").body, "qdebug", imports) == member


def test_defaults_belong_to_their_parameters():
    (function,) = parse_python("def f(a, b=1, /, c=2, d=3, *, e, g=4): pass").body
    assert {name: node.value for name, node in defaults_of(function).items()} == {"c": 2, "d": 3, "g": 4}


def test_parsing_gives_no_warning():
    with warnings.catch_warnings(record=True, action="always") as caught:
        parse_python(r'"\d"')
    assert not caught
