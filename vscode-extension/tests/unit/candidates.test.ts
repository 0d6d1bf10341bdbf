import assert from "node:assert/strict";
import { mkdirSync, mkdtempSync, realpathSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { homedir, tmpdir } from "node:os";
import * as path from "node:path";
import { after, test } from "node:test";
import { candidates, commandFor, type Surroundings } from "../../src/installation/candidates";

const root = realpathSync(mkdtempSync(path.join(tmpdir(), "qdebug-candidates-")));
after(() => rmSync(root, { recursive: true }));

function make(name: string, linkTo?: string): string {
  const file = path.join(root, name);
  mkdirSync(path.dirname(file), { recursive: true });
  if (linkTo) symlinkSync(linkTo, file);
  else writeFileSync(file, "", { mode: 0o755 });
  return file;
}

const folder = path.join(root, "work");
const [installed, python, own] = [make("bin/qdebug"), make("bin/python3"), make("work/.venv/bin/qdebug")];
const ownPython = make("work/.venv/bin/python", python);
const linkToOwn = make("links/qdebug", own);
const searchPath = [own, linkToOwn, installed].map((file) => path.dirname(file)).join(path.delimiter);

function found(given: Partial<Surroundings>): string[] {
  const usual = {
    setting: "",
    userSetting: "",
    selectedPython: undefined,
    workspaceFolders: [folder],
    isTrusted: true,
  };
  return candidates({ ...usual, searchPath, folder, ...given });
}

test("the selected Python comes before PATH", () => {
  assert.deepEqual(found({ selectedPython: ownPython }), [ownPython, own, linkToOwn, installed]);
});

test("a setting is the only candidate", () => {
  for (const setting of [ownPython, "${workspaceFolder}/.venv/bin/python", ".venv/bin/python"]) {
    assert.deepEqual(found({ setting, selectedPython: python }), [ownPython]);
  }
  assert.deepEqual(found({ setting: "~/env/python" }), [path.join(homedir(), "env/python")]);
  assert.deepEqual(found({ setting: "python3" }), [python]);
  assert.deepEqual(found({ setting: "absent" }), []);
});

test("nothing comes from a folder that is not trusted", () => {
  const untrusted = { isTrusted: false, selectedPython: python };
  for (const setting of ["", ownPython, linkToOwn, "${workspaceFolder}/.venv/bin/python", "./qdebug", "qdebug"]) {
    assert.deepEqual(found({ ...untrusted, setting, userSetting: setting }), [installed]);
  }
  assert.deepEqual(found({ isTrusted: false, workspaceFolders: [make("alias", folder)] }), [installed]);
});

test("a workspace's own setting counts only once it is trusted", () => {
  assert.deepEqual(found({ isTrusted: false, setting: python }), [installed]);
  assert.deepEqual(found({ isTrusted: false, setting: installed, userSetting: python }), [python]);
});

test("a folder's name may start with that of the untrusted one", () => {
  const beside = make("work2/qdebug");
  assert.deepEqual(found({ isTrusted: false, userSetting: beside }), [beside]);
});

test("relative entries of PATH are skipped", () => {
  const relative = path.relative(process.cwd(), path.dirname(installed));
  assert.deepEqual(found({ searchPath: ["", ".", relative].join(path.delimiter) }), []);
});

test("Python does not import from the current folder", () => {
  assert.deepEqual(commandFor(ownPython, "qdebug-dap"), { executable: ownPython, args: ["-P", "-m", "qdebug_dap"] });
});

test("the servers are beside the executable that a link leads to", () => {
  assert.deepEqual(commandFor(linkToOwn, "qdebug-lsp"), { executable: `${own}-lsp`, args: [] });
});
