"""Typing each sample from its first character to its last."""

import asyncio

import pytest

from qdebug.language.source.text import Span
from qdebug_lsp.features import actions, navigation
from qdebug_lsp.features.completion import complete
from qdebug_lsp.features.highlighting import highlights
from qdebug_lsp.features.hover import hover
from qdebug_lsp.features.outline import folds, lenses, outline
from qdebug_lsp.features.problems import problems
from qdebug_lsp.features.signatures import signature_at
from qdebug_lsp.protocol.places import ClientPlaces
from qdebug_lsp.simulation.background import NoResult
from qdebug_lsp.workspace import Workspace
from tests.support.programs import SAMPLES
from tests.support.qasm_trees import ASSERTING, TOUR

TEXTS = {str(path.relative_to(SAMPLES)): path.read_text() for path in sorted(SAMPLES.rglob("*.qasm"))}


async def no_simulation(*_):
    raise NoResult("not in this test")


async def ask_everything(view, offset):
    complete(view, offset)
    signature_at(view, offset)
    await hover(view, offset, None, no_simulation)
    navigation.definition(view, offset)
    if gate := actions.gate_at(view, offset):
        list(actions.claims_after(view, gate))
    spans = [each.span for each in (*highlights(view), *lenses(view))] + [each.symbol.span for each in outline(view)]
    assert all(0 <= span.start <= span.end <= len(view.source.text) for span in spans)
    folds(view)


async def type_out(text, keys_at_once=1):
    workspace = Workspace()
    for length in [*range(0, len(text), keys_at_once), len(text)]:
        workspace.put("file", length, text[:length], None)
        view = workspace.view("file")
        found = problems(view.unit, None, (), ())
        for problem in found:
            assert problem.span == Span(view.source, problem.span.start, min(problem.span.end, length))
            ClientPlaces(workspace).range(problem.span)
            actions.correction(problem)
        code = [each.span.text for each in view.tokens if each.kind != "comment"]
        if code and (code[-1] in ("(", "[", ",", "{", "=") or code.count("{") > code.count("}")):
            assert any(each.severity == "error" for each in found), text[:length]
        if length % 11 == 0:
            await ask_everything(view, length)
    assert not [each for each in found if each.severity == "error"]


@pytest.mark.parametrize("name", TEXTS)
def test_every_prefix_gives_diagnostics_and_no_crash(name):
    asyncio.run(type_out(TEXTS[name]))


@pytest.mark.parametrize("text", [TOUR, ASSERTING], ids=["every-construct", "every-assertion"])
def test_prefixes_of_the_whole_language(text):
    asyncio.run(type_out(text, keys_at_once=5))
