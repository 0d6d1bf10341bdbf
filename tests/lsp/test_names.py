import pytest
from lsprotocol import types as lsp
from pygls.exceptions import JsonRpcException

from tests.support.editor import WIDE

pytestmark = pytest.mark.asyncio(loop_scope="session")

PROGRAM = f"""{WIDE} qubit[2] 𝜓;
gate twice 𝜓 {{
  h 𝜓; h 𝜓;
}}
// 𝜓 in a comment
// stays
{WIDE} twice ‸𝜓[0];
//% assert-sup 𝜓
"""


async def definition(file):
    return await file.client.text_document_definition_async(lsp.DefinitionParams(file.id, file.cursor))


async def rename(file, name):
    return await file.client.text_document_rename_async(lsp.RenameParams(file.id, file.cursor, name))


async def test_definition_references_and_highlights_respect_scopes(editor):
    file, client = editor.open(PROGRAM), editor.client
    found = await definition(file)
    assert (found.uri, found.range.start.line, file.at(found.range)) == (file.uri, 0, "𝜓")
    for with_declaration, lines in ((True, [0, 6, 7]), (False, [6, 7])):
        params = lsp.ReferenceParams(lsp.ReferenceContext(with_declaration), file.id, file.cursor)
        places = await client.text_document_references_async(params)
        assert [(each.range.start.line, file.at(each.range)) for each in places] == [(line, "𝜓") for line in lines]
    marks = await client.text_document_document_highlight_async(lsp.DocumentHighlightParams(file.id, file.cursor))
    assert [each.range.start.line for each in marks] == [0, 6, 7]


async def test_definition_in_an_include(editor):
    library = editor.folder / "lïb.inc"
    library.write_text("\ngate far a { }")
    found = await definition(editor.open('include "lïb.inc"; qubit q; ‸far q; broken code'))
    assert (found.uri, found.range.start) == (library.as_uri(), lsp.Position(1, 5))
    assert (await definition(editor.open('include "‸lïb.inc";'))).uri == library.as_uri()
    assert await definition(editor.open("qubit q; ‸h q;")) is None


async def test_rename(editor):
    file = editor.open(PROGRAM)
    extent = await editor.client.text_document_prepare_rename_async(lsp.PrepareRenameParams(file.id, file.cursor))
    assert file.at(extent) == "𝜓"
    editor.apply(await rename(file, "φ"))
    assert file.text == PROGRAM.replace("] 𝜓", "] φ").replace("‸𝜓", "φ").replace("sup 𝜓", "sup φ")


async def test_rename_reaches_pragmas(editor):
    test = "def test_{0}() {{\n qubit q; bit[1] {1} = measure q;\n //% expect marginal {1}[0] p1 ~= 0\n}}\n"
    file = editor.open(test.format("a", "‸m").replace("marginal ‸", "marginal ") + test.format("b", "m"))
    editor.apply(await rename(file, "é"))
    assert file.text == test.format("a", "é") + test.format("b", "m")


async def test_rename_reaches_closed_files_that_include_the_definition(editor):
    name = f"shared-{editor.encoding}.inc"
    (editor.folder / "middle.inc").write_text(f'include "{name}";')
    (editor.folder / "user.qasm").write_text('include "middle.inc"; qubit q; mine q;')
    (editor.folder / "stranger.qasm").write_text("gate mine a { } qubit q; mine q;")
    library = editor.open("gate ‸mine a { h a; }", name)
    changed = {each.text_document.uri for each in (await rename(library, "ours")).document_changes}
    assert changed == {library.uri, (editor.folder / "user.qasm").as_uri()}


@pytest.mark.parametrize(
    ("text", "name", "reason"),
    [
        ("qubit ‸q;", "2q", "not a name"),
        ("qubit ‸q;", "measure", "meaning of its own"),
        ("gate ‸g a { x a; }", "x", "built-in gate"),
        ("OPENQASM 3.0; qubit ‸q;", "h", "built-in gate"),
        ("OPENQASM 3.0; bit ‸c;", "x", "built-in gate"),
        ("OPENQASM 2.0; qreg ‸q[1];", "Data", "small letter"),
        ("OPENQASM 2.0; gate g(‸a) q { rx(a) q; }", "θ", "ASCII"),
        ("const int ‸n = 1; qubit[2] q; for int k in [0:1] { h q[n]; }", "k", "already declared"),
        ("const float ‸a = 1; qubit q; assert-eq q { a, 0 }", "i", "imaginary unit"),
        ("qubit[2] ‸q; cx q[0] q[1];", "r", "mend the error first"),
    ],
)
async def test_a_rename_that_could_change_the_meaning_is_refused(editor, text, name, reason):
    with pytest.raises(JsonRpcException, match=reason):
        await rename(editor.open(text), name)


async def test_symbols(editor):
    file = editor.open(PROGRAM + f"{WIDE} def test_a() {{ bit m; }}")
    found = await editor.client.text_document_document_symbol_async(lsp.DocumentSymbolParams(file.id))
    assert [(file.at(each.selection_range), each.detail, [c.name for c in each.children]) for each in found] == [
        ("𝜓", "qubit[2] 𝜓", []),
        ("twice", "gate twice 𝜓", []),
        ("test_a", "def test_a()", ["m"]),
    ]
    (twice,) = await editor.client.workspace_symbol_async(lsp.WorkspaceSymbolParams("TWI"))
    assert file.at(twice.location.range) == "twice"


async def test_folding(editor):
    file = editor.open(PROGRAM + "/* 😀\n*/ if (unfinished {\n h 𝜓;\n}")
    found = await editor.client.text_document_folding_range_async(lsp.FoldingRangeParams(file.id))
    assert [(each.start_line, each.end_line, each.kind) for each in found] == [
        (1, 2, None),
        (4, 5, "comment"),
        (8, 9, "comment"),
        (9, 10, None),
    ]


async def test_semantic_tokens(editor):
    file = editor.open("/* 😀\né */ const int 𝑛 = 2; qubit[𝑛] 𝜓;\ngate g a { inv @ rx(π) a; }\n//% assert-sup 𝜓")
    legend = editor.initialized.capabilities.semantic_tokens_provider.legend
    data = (await editor.client.text_document_semantic_tokens_full_async(lsp.SemanticTokensParams(file.id))).data
    line, column, found = 0, 0, []
    for down, right, length, kind, mask in zip(*[iter(data)] * 5, strict=True):
        line, column = line + down, right + (0 if down else column)
        text = file.at(lsp.Range(lsp.Position(line, column), lsp.Position(line, column + length)))
        traits = [name for bit, name in enumerate(legend.token_modifiers) if mask >> bit & 1]
        found.append(f"{text}:{'.'.join([legend.token_types[kind], *traits])}")
    assert " ".join(found) == (
        "/* 😀:comment é */:comment const:keyword int:type 𝑛:variable.declaration.readonly =:operator 2:number "
        "qubit:type 𝑛:variable.readonly 𝜓:variable.declaration.quantum gate:keyword g:function.declaration "
        "a:parameter.declaration.quantum inv:modifier @:operator rx:function.defaultLibrary "
        "π:variable.readonly.defaultLibrary a:parameter.quantum //%:macro assert-sup:macro 𝜓:variable.quantum"
    )
