// The settings that say how to run a program, as qdebug takes them.
/** What is absent or empty comes from the project's settings. */
export interface RunSettings {
  engine?: string;
  inputs: Record<string, unknown>;
  includeDirs: string[];
}

/** One setting serves every program, and qdebug rejects an input that a program does not have. */
export function declaredInputs(inputs: RunSettings["inputs"], program: string): RunSettings["inputs"] {
  const code = program.replace(/\/\/.*|\/\*[^]*?(\*\/|$)/g, " ");
  const declarations = [...code.matchAll(/\binput\s[^;]{0,200}?([\p{L}_][\p{L}\p{N}_]*)\s*;/gu)];
  const declared = new Set(declarations.map((match) => match[1]));
  return Object.fromEntries(Object.entries(inputs).filter(([name]) => declared.has(name)));
}

export function flagsFor({ engine, inputs, includeDirs }: RunSettings): string[] {
  return [
    ...(engine ? [`--engine=${engine}`] : []),
    ...Object.entries(inputs).map(([name, value]) => `--input=${name}=${literal(value)}`),
    ...includeDirs.map((folder) => `--include-dir=${folder}`),
  ];
}

/** qdebug advises a flag, for which the editor has a setting. */
export function forEditor(text: string): string {
  return text.replace(/with --input(?: ([\p{L}\p{N}_]+)=VALUE)?/gu, (_, name?: string) =>
    name ? `as {"${name}": VALUE} in the setting qdebug.inputs` : "in the setting qdebug.inputs",
  );
}

function literal(value: unknown): string {
  return Array.isArray(value) ? `{${value.map(literal).join(", ")}}` : String(value);
}

export interface OfferedCircuit {
  name: string;
  description: string;
}

/** The choices in a command's error that `file` makes several circuits. */
export function offeredCircuits(output: string, file: string): OfferedCircuit[] {
  const message = output.split("\n").find((line) => line.includes("[ambiguous-circuit]")) ?? "";
  return [...message.matchAll(/`([^`]+):([^`:]+)`(?: \(([^`]*)\))?/g)]
    .filter(([, named]) => named === file)
    .map(([, , name = "", description = ""]) => ({ name, description }));
}
