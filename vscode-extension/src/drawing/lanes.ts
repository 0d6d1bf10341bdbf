// When comparing: each lane's amplitudes, side by side.
import type { Lane, Snapshot } from "../debugging/protocol";
import { bar, dial } from "./amplitudes";
import { html, note, type Child } from "./dom";
import { complex } from "./format";
import { ketCells } from "./kets";

const STATUS = { expected: "reference", agree: "✓ agrees", diverged: "✗ diverged", refused: "refused" };

export function drawLanes({ items, unavailable }: Snapshot["lanes"]): Child[] {
  if (unavailable) return [note(`Unavailable: ${unavailable}`)];
  if (!items.length) return [];
  const amplitudes = items.flatMap((lane) => lane.amplitudes);
  const largest = Math.max(...amplitudes.map((each) => each.probability));
  const states = [...new Set(amplitudes.map((each) => each.bits))];
  const kets = ketCells(states);
  const rows = states.map((bits, row) => html("tr", {}, kets[row], ...items.map((lane) => cell(lane, bits, largest))));
  return [
    html("table", { class: "lanes" }, html("tr", {}, html("th"), ...items.map(head)), ...rows),
    items.some((lane) => lane.status === "diverged") && note("These are the states after the current statement."),
    ...items.map(({ name, reason }) => reason !== "" && note(`${name}: ${reason}`)),
  ];
}

function head({ name, status, similarity }: Lane): HTMLElement {
  const measure = status === "diverged" && similarity !== null ? `similarity ${Number(similarity.toPrecision(6))}` : "";
  return html("th", { class: status }, html("b", {}, name), html("div", {}, STATUS[status]), html("div", {}, measure));
}

function cell({ name, amplitudes, status }: Lane, bits: string, largest: number): HTMLElement {
  const found = amplitudes.find((each) => each.bits === bits);
  if (found)
    return html(
      "td",
      { class: status, "data-lane": name },
      dial(found),
      complex(found.re, found.im),
      bar(found, largest),
    );
  // A lane lists only its largest amplitudes, so one that is missing need not be 0.
  const isWhole = amplitudes.reduce((sum, each) => sum + each.probability, 0) > 1 - 1e-9;
  return html(
    "td",
    { class: `${status} absent`, "data-lane": name, title: !isWhole && "Not among this lane's largest" },
    isWhole ? "0" : "…",
  );
}
