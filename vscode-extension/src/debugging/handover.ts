// "Debug this circuit": takes a circuit out of a Python program that is stopped in debugpy.
import * as vscode from "vscode";
import { messageOf } from "../errors";
import { DEBUG_TYPE } from "./protocol";
import { pythonMessage } from "./pythonErrors";

const PYTHON_DEBUGGERS = ["debugpy", "python"];

/** What the Variables view passes; the editor's menu passes a URI. */
export interface Clicked {
  variable?: { name: string; evaluateName?: string };
}

export async function debugCircuit(clicked?: Clicked): Promise<void> {
  const frame = vscode.debug.activeStackItem;
  if (!(frame instanceof vscode.DebugStackFrame) || !PYTHON_DEBUGGERS.includes(frame.session.type)) {
    throw new Error("Stop in a Python program first, where the circuit is in scope.");
  }
  const { variable } = clicked ?? {};
  const expression = variable
    ? (variable.evaluateName ?? variable.name)
    : await askForExpression(clicked !== undefined);
  if (!expression) return;
  const progress = { location: vscode.ProgressLocation.Window, title: "Reading the circuit" };
  const circuit = await vscode.window.withProgress(progress, () => dump(frame, expression));
  const name = expression.replace(/[^\p{L}\p{N}_]+/gu, "_").slice(0, 60);
  const configuration = {
    type: DEBUG_TYPE,
    request: "launch",
    name,
    program: `${name}.qasm`,
    // The same JSON, in which VS Code finds no `${variable}` to substitute.
    source: circuit.replaceAll("$", "\\u0024"),
    stopOnEntry: true,
    stopOnExit: true,
  };
  // Only a compact child takes the focus from its stopped parent.
  const options = { parentSession: frame.session, compact: true, suppressSaveBeforeStart: true };
  await vscode.debug.startDebugging(frame.session.workspaceFolder, configuration, options);
}

/** From the editor's menu, what is under the cursor is meant. */
async function askForExpression(isPointedAt: boolean): Promise<string | undefined> {
  const editor = vscode.window.activeTextEditor;
  const dottedName = /[\p{L}_][\p{L}\p{N}_.]*/u;
  const range = editor?.selection.isEmpty
    ? editor.document.getWordRangeAtPosition(editor.selection.active, dottedName)
    : editor?.selection;
  const value = range && editor?.document.getText(range).trim();
  if (value && isPointedAt) return value;
  return vscode.window.showInputBox({ value, prompt: "A Python expression for a Qiskit, Cirq or PyQuil circuit" });
}

async function dump(frame: vscode.DebugStackFrame, expression: string): Promise<string> {
  const call = `__import__("qdebug").hand_over(${expression})`;
  const answer = await evaluate(frame, call).catch(messageOf);
  if (answer.startsWith('{"qdebug_circuit"')) return answer;
  if (!/No module named 'qdebug\b/.test(answer))
    throw new Error(`${expression} cannot be debugged: ${pythonMessage(answer)}`);
  const python = await evaluate(frame, '__import__("sys").executable');
  throw new Error(
    `The Python that runs this program does not have qdebug. In a clone of qdebug, run "${python} -m pip install ." and restart the program.`,
  );
}

/** In any other context, debugpy cuts long text short. */
async function evaluate({ session, frameId }: vscode.DebugStackFrame, expression: string): Promise<string> {
  const args = { expression, frameId, context: "clipboard", format: { rawString: true } };
  return ((await session.customRequest("evaluate", args)) as { result: string }).result;
}
