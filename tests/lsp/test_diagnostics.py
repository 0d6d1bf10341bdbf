import pytest
from lsprotocol import types as lsp

from tests.support.editor import WIDE, eventually

pytestmark = pytest.mark.asyncio(loop_scope="session")


async def test_the_server_counts_as_the_client_asks(editor):
    assert editor.initialized.capabilities.position_encoding == editor.encoding


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
async def test_every_error_in_broken_code_has_its_place(editor, newline):
    lines = ["qubit[2] 𝜓; // \f \u2028", f"{WIDE} H 𝜓[0];", f"{WIDE} cx 𝜓[0] 𝜓[1];", f"{WIDE} x 𝜓[7];"]
    file = editor.open(newline.join(lines))
    found = [(each.code, each.range.start.line, file.at(each.range)) for each in await file.diagnostics()]
    assert found == [("undefined-gate", 1, "H"), ("syntax-error", 2, "𝜓"), ("index-out-of-range", 3, "𝜓[7]")]


async def test_diagnostics_follow_edits_and_end_with_the_file(editor):
    file = editor.open("qubit q; H q;")
    assert "did you mean `h`" in (await file.diagnostic("undefined-gate")).message
    file.change("qubit q; h q;")
    assert await file.diagnostics() == []
    file.change("qubit q; h q")
    await file.diagnostics()
    file.close()
    await eventually(lambda: not editor.client.diagnostics[file.uri])


async def test_an_edit_of_a_range_is_understood(editor):
    file = editor.open(f"qubit q; {WIDE} ‸H q;")
    await file.diagnostic("undefined-gate")
    extent = lsp.Range(file.cursor, lsp.Position(0, file.cursor.character + 1))
    change = lsp.TextDocumentContentChangePartial(extent, "h")
    file.version += 1
    document = lsp.VersionedTextDocumentIdentifier(file.version, file.uri)
    editor.client.text_document_did_change(lsp.DidChangeTextDocumentParams(document, [change]))
    await eventually(lambda: not editor.client.diagnostics[file.uri])


async def test_new_and_unsaved_files(editor):
    assert await editor.open("").diagnostics() == []
    file = editor.open("qubit q; assert-sup q;", "untitled:Untitled-1")
    assert await file.verdicts() == ["✗ fails"]


async def test_an_error_in_an_include_shows_there_and_at_the_include(editor):
    library = editor.folder / "bibliothèque.inc"
    library.write_text(f"{WIDE} gate g a {{ H a; }}")
    (editor.folder / "middle.inc").write_text('include "bibliothèque.inc";')
    main = editor.open('include "middle.inc"; qubit q; g q;')
    summary = await main.diagnostic("error-in-include")
    assert main.at(summary.range) == '"middle.inc"'
    assert summary.related_information[0].location.uri == library.as_uri()
    await eventually(lambda: editor.client.diagnostics.get(library.as_uri()))

    unsaved = editor.open(library.read_text(), library.name)
    assert unsaved.at(summary.related_information[0].location.range) == "H"
    unsaved.change("gate g a { h a; }")
    await eventually(lambda: not editor.client.diagnostics[main.uri])
    unsaved.close()
    await main.diagnostic("error-in-include")


async def test_an_include_that_appears_on_disk_is_noticed(editor):
    main = editor.open('include "late.inc"; qubit q; g q;')
    await main.diagnostic("include-not-found")
    (editor.folder / "late.inc").write_text("gate g a { h a; }")
    event = lsp.FileEvent((editor.folder / "late.inc").as_uri(), lsp.FileChangeType.Created)
    editor.client.workspace_did_change_watched_files(lsp.DidChangeWatchedFilesParams([event]))
    await eventually(lambda: not editor.client.diagnostics[main.uri])


async def test_an_included_fragment_is_read_as_part_of_its_program(editor):
    editor.open('qubit q; include "part.inc";')
    part = editor.open("h q; assert-sup q;", "part.inc")
    assert await part.verdicts() == ["✓ passes"]
    assert await part.diagnostics() == []


async def test_files_that_include_each_other(editor):
    first, second = editor.open('include "b.inc";', "a.inc"), editor.open('include "a.inc";', "b.inc")
    await eventually(lambda: any(editor.client.diagnostics.get(each.uri) for each in (first, second)))
    await second.diagnostic("include-cycle")


async def test_include_paths_are_a_setting(editor):
    (editor.folder / "lib").mkdir()
    (editor.folder / "lib" / "far.inc").write_text("gate g a { h a; }")
    main = editor.open('include "far.inc"; qubit q; g q;')
    await main.diagnostic("include-not-found")
    editor.configure(includePaths=[f"{editor.folder.name}/lib"])
    await eventually(lambda: not editor.client.diagnostics[main.uri])


async def test_the_projects_settings_hold_until_the_editor_sets_its_own(editor):
    (editor.folder / "lib").mkdir()
    (editor.folder / "lib" / "turn.inc").write_text("gate turn(t) a { rx(t) a; }")
    settings = '[tool.qdebug]\ninclude-dir = ["lib"]\ninput = { t = 0 }\ndisable = ["unused-qubit"]'
    (editor.folder / "pyproject.toml").write_text(settings)
    main = editor.open('include "turn.inc"; input float t; qubit q; qubit spare; turn(t) q; assert-sup q;')
    await main.diagnostic("assert-sup")
    editor.configure(inputs={"t": 1})
    await eventually(lambda: not editor.client.diagnostics[main.uri])
    (editor.folder / "pyproject.toml").write_text("[tool.qdebug]\nengin = 1")
    main.change(main.text + "\n")
    assert "did you mean `engine`" in (await main.diagnostic("invalid-setting")).message


async def test_lint_warnings_and_pragma_errors(editor):
    file = editor.open(f"{WIDE} qubit[2] 𝜓; h 𝜓[0];\ndef test_a() {{\n  //% shoots 10\n}}")
    unused = await file.diagnostic("unused-qubit")
    assert (file.at(unused.range), unused.severity) == ("𝜓", lsp.DiagnosticSeverity.Warning)
    assert "shots" in (await file.diagnostic("invalid-pragma")).message
    editor.configure(lint={"disable": ["unused-qubit"]})
    await eventually(lambda: [each.code for each in editor.client.diagnostics[file.uri]] == ["invalid-pragma"])


async def test_a_wrong_setting_is_named_and_the_rest_apply(editor):
    editor.configure(engine="quantum", maxFileSize=0.0001)
    notice = await editor.open("qubit q;" + " h q;" * 100).diagnostic("max-source-size")
    assert (notice.severity, "qdebug.maxFileSize" in notice.message) == (lsp.DiagnosticSeverity.Information, True)
    assert "qdebug.engine must be auto, dense" in editor.client.messages[0].message
