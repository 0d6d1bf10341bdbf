const REFERENCE = /[$\p{L}_][\p{L}\p{N}_]*(?:\s*\[(?:[^[\]]|\[[^[\]]*\])*\])*/gu;

/** The name at a column with its subscripts, as start and end: `q[2]` on either part of it, but `i` in `q[i]`. */
export function referenceAt(line: string, column: number): [number, number] | undefined {
  for (const { 0: text, index } of line.matchAll(REFERENCE)) {
    if (column < index || column > index + text.length) continue;
    const opening = text.indexOf("[");
    const inside = index + opening + 1;
    const inner = opening >= 0 && column >= inside ? referenceAt(text.slice(opening + 1), column - inside) : undefined;
    return inner ? [inside + inner[0], inside + inner[1]] : [index, index + text.length];
  }
  return undefined;
}
