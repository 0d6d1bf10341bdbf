"""Running one OpenQASM test from its body and its pragmas."""

import qdebug
from qdebug.checks.testing.runner import Runner
from qdebug.checks.testing.suite import read_suite
from qdebug.comparison.lanes.sdk_engine import sdk_options
from qdebug.runtime.options import Options


def suite_text(body, *pragmas, before=""):
    comments = "".join(f"//% {pragma}\n" for pragma in pragmas)
    return f'OPENQASM 3; include "stdgates.inc"; {before}\ndef test_it() {{\n{body}\n{comments}}}\n'


def run_all(body, *pragmas, before="", exact=False):
    program = qdebug.load(suite_text(body, *pragmas, before=before))
    return Runner(Options(), sdk_options, exact=exact).run(program, read_suite(program).named("test_it"))


def run_body(body, *pragmas, **options):
    (result,) = run_all(body, *pragmas, **options)
    return result
