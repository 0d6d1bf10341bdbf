"""A real editor, set up with the very lines that docs/lsp.md gives."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.editor import WIDE

DOCS = Path(__file__).parents[2] / "docs" / "lsp.md"
SCRIPT = """
vim.cmd.edit(arg[1])
local function failure()
  return vim.iter(vim.diagnostic.get(0)):find(function(each) return each.code == "assert-ent" end)
end
local function hint()
  local first = vim.lsp.inlay_hint.get({ bufnr = 0 })[1]
  return first and first.inlay_hint.label
end
assert(vim.wait(60000, failure), "no diagnostic came")
local found = failure()
local marked = vim.api.nvim_buf_get_text(0, found.lnum, found.col, found.end_lnum, found.end_col, {})
vim.api.nvim_win_set_cursor(0, { found.lnum + 1, found.col })
vim.lsp.buf.code_action({ filter = function(action) return action.isPreferred end, apply = true })
assert(vim.wait(60000, function() return hint() == "✓ passes" and not failure() end), "the fix did not clear it")
local encoding = vim.lsp.get_clients()[1].offset_encoding
io.write(vim.json.encode({ marked = marked, encoding = encoding, line = vim.fn.getline(3) }))
vim.cmd("quitall!")
"""


@pytest.mark.skipif(not shutil.which("nvim"), reason="`nvim` is not on PATH")
def test_neovim_gets_diagnostics_and_applies_a_fix(tmp_path):
    setup = re.search(r"```lua\n(.*?)```", DOCS.read_text(), re.DOTALL)[1]
    (tmp_path / "script.lua").write_text('vim.cmd("filetype on")\n' + setup + SCRIPT)
    (tmp_path / "bell.qasm").write_text(f"qubit[2] ψ;\nh ψ[0];\n{WIDE} cx ψ[1], ψ[0];\n{WIDE} assert-ent ψ;\n")
    homes = {f"XDG_{kind}_HOME": str(tmp_path / kind) for kind in ("CONFIG", "DATA", "STATE", "CACHE")}
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    command = ["nvim", "--headless", "--clean", "-n", "-l", "script.lua", "bell.qasm"]
    ran = subprocess.run(
        command, cwd=tmp_path, env=os.environ | homes | {"PATH": path}, capture_output=True, text=True, timeout=150
    )
    assert ran.returncode == 0, ran.stderr
    assert json.loads(ran.stdout) == {
        "marked": ["assert-ent ψ;"],
        "encoding": "utf-8",
        "line": f"{WIDE} cx ψ[0], ψ[1];",
    }
