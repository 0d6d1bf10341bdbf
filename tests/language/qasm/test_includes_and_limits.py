import subprocess
import sys

import pytest

from qdebug.language.qasm.frontend import analyse
from qdebug.language.source.diagnostics import LimitError
from qdebug.language.source.files import read_source
from qdebug.language.source.limits import Limits
from qdebug.language.source.text import Source
from tests.support.qasm_trees import format_statement, problems, read


def analysed(folder, files, **options):
    for name, text in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text)
    return analyse(read_source(folder / "main.qasm"), **options)


def test_includes_are_found_beside_the_including_file_and_then_in_the_folders(tmp_path):
    files = {
        "main.qasm": 'include "sub/a.inc"; qreg q[1]; near q; far q;',
        "sub/a.inc": 'include "b.inc"; include "c.inc";',
        "sub/b.inc": "gate near a { }",
        "lib/b.inc": "gate wrong a { }",
        "lib/c.inc": "OPENQASM 2.0; gate far a { } // note",
    }
    analysis = analysed(tmp_path, files, include_dirs=[tmp_path / "lib"])
    assert analysis.diagnostics == []
    assert list(analysis.program.gates) == ["near", "far"]
    assert [comment.text for comment in analysis.program.comments] == ["// note"]


def test_definitions_may_be_included_twice_and_operations_run_each_time(tmp_path):
    main = 'qreg q[1]; include "g.inc"; include "g.inc"; include "x.inc"; include "x.inc";'
    analysis = analysed(tmp_path, {"main.qasm": main, "g.inc": "gate g a { }", "x.inc": "g q;"})
    assert analysis.diagnostics == []
    assert [each.span.text for each in analysis.program.statements].count("g q;") == 2


def test_an_editor_supplies_unsaved_includes(tmp_path):
    files = {"main.qasm": 'include "new.inc"; h q;'}
    assert analysed(tmp_path, files, read=lambda path: Source(path.name, "qreg q[1];", path)).diagnostics == []


def test_a_cycle_is_named(tmp_path):
    (found,) = analysed(tmp_path, {"main.qasm": 'include "a.inc";', "a.inc": 'include "main.qasm";'}).diagnostics
    assert found.code == "include-cycle"
    assert found.span.source.path.name == "a.inc"


@pytest.mark.parametrize(
    ("name", "code"), [("none.inc", "include-not-found"), ("sub", "unreadable-file"), ("data.bin", "binary-file")]
)
def test_an_include_that_cannot_be_read_is_the_only_error(tmp_path, name, code):
    files = {"main.qasm": f'include "{name}"; its_gate its_qubit;', "sub/a": "", "data.bin": "a\0\1\2bcdefghijk"}
    (found,) = analysed(tmp_path, files).diagnostics
    assert (found.code, found.span.text) == (code, f'"{name}"')


def test_includes_count_towards_the_limits(tmp_path):
    files = {f"{k}.inc": f'include "{k + 1}.inc"; include "{k + 1}.inc";' for k in range(40)}
    files |= {"main.qasm": 'qreg q[1]; include "0.inc";', "40.inc": "x q;"}
    with pytest.raises(LimitError, match="--max-source-size"):
        analysed(tmp_path, files, limits=Limits(max_source_size=100_000))
    with pytest.raises(LimitError, match="--max-nesting"):
        analysed(tmp_path, files, limits=Limits(max_nesting=10))


NESTED = {
    "brackets": lambda n: f"float v = {'(' * n}1{')' * n};",
    "signs": lambda n: f"float v = {'-' * n}1;",
    "powers": lambda n: f"float v = {'1**' * n}1;",
    "calls": lambda n: f"float v = {'sin(' * n}1{')' * n};",
    "casts": lambda n: f"int v = {'int(' * n}1{')' * n};",
    "indices": lambda n: f"array[int, 1] a; int v = {'a[' * n}0{']' * n};",
    "every precedence": lambda n: f"int k; int v = {'k||k&&k|k^k&k==k<k<<k+k*(' * n}1{')' * n};",
    "blocks": lambda n: "{" * n + "}" * n,
    "ifs": lambda n: "if (true) " * n + "h $0;",
    "loops": lambda n: "for i in {1} {" * n + "}" * n,
}


@pytest.mark.parametrize("limit", [200, 1500])
@pytest.mark.parametrize("kind", NESTED)
def test_nesting_works_up_to_the_limit_and_stops_there(kind, limit):
    before, limits = sys.getrecursionlimit(), Limits(max_nesting=limit)
    sys.setrecursionlimit(1000)
    try:
        analysis = read("OPENQASM 3;" + NESTED[kind](limit), limits=limits)
        assert analysis.diagnostics == []
        assert limit > 200 or format_statement(analysis.program.statements[-1])
        with pytest.raises(LimitError, match="--max-nesting"):
            read("OPENQASM 3;" + NESTED[kind](limits.max_nesting + 1), limits=limits)
    finally:
        sys.setrecursionlimit(before)


def test_long_chains_are_not_nesting():
    analysis = read("qubit q; rx(" + " + ".join(["1"] * 5000) + ") q;")
    assert analysis.diagnostics == []
    assert format_statement(analysis.program.statements[-1]).count("+") == 4999
    assert problems("qubit q; assert-eq q {" + " + ".join(["|0>"] * 2000) + "}") == []
    assert problems("".join(f"gate g{k} a {{ g{k + 1} a; }}" for k in range(2000)) + "gate g2000 a { }") == []


@pytest.mark.parametrize("text", ["qreg a[600000]; qreg b[400001];", "qubit[10**100] q;", "qubit[10**6] q; h $0;"])
def test_declared_qubits(text):
    with pytest.raises(LimitError, match="--max-qubits"):
        read(text)


def test_a_million_qubits_are_allowed():
    assert problems("qreg a[500000]; qreg b[500000]; cx a, b; cx a[7], b; assert-ent a, b;") == []


def test_source_size():
    with pytest.raises(LimitError, match="--max-source-size"):
        read("qreg q[1];" * 3, limits=Limits(max_source_size=20))


def test_importing_the_front_end_does_not_import_numpy():
    code = "import sys, qdebug.language.qasm.frontend, qdebug.language.qasm.printer; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
