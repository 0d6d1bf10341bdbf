// Kets in a table. The bits that tell its rows apart stand out, and none is left out.
import { html } from "./dom";
import { ketParts } from "./format";

export function ketCells(rows: string[]): HTMLElement[] {
  return ketParts(rows).map((parts, row) => {
    const spans = parts.map(({ text, isShared }) => html("span", { class: isShared && "shared" }, text));
    return html("td", { class: "ket", title: rows[row] }, "|", ...spans, "⟩");
  });
}
