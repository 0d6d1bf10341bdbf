// The gates round the current position. A click on one goes there.
import type { Circuit, Extent, Gate } from "../debugging/protocol";
import { CHARACTER, layOut, type Layout, type Placed } from "./circuitLayout";
import type { Controls } from "./controls";
import { button, html, note, svg, tooltip, type Child } from "./dom";
import { shortened } from "./format";

const MOST_GATES = 500;
const MORE_GATES = 120;
const TOP = 10;
const BIT_ROW = 18;

/** The height of each row's middle. */
type Heights = (row: number) => number;

export function drawCircuit(circuit: Circuit, extent: Extent, controls: Controls): Child[] {
  if (!circuit.wires.length) return [note("There are no gates here.")];
  const layout = layOut(circuit);
  const qubits = circuit.wires.length;
  const row = layout.placed.some(({ caption }) => caption) ? 38 : 30;
  const middleOf: Heights = (k) => TOP + (k < qubits ? (k + 0.5) * row : qubits * row + (k - qubits + 0.5) * BIT_ROW);
  const height = TOP + qubits * row + layout.bits.length * BIT_ROW;
  const next = layout.placed.find(({ gate }) => !gate.done) ?? layout.placed.at(-1);
  const wire = (y: number) => svg("line", { class: "wire", x2: "100%", y1: y, y2: y });
  const diagram = svg(
    "svg",
    { width: layout.width, height, class: "diagram" },
    ...circuit.wires.map((_, k) => wire(middleOf(k))),
    ...layout.bits.map((_, k) => svg("g", { class: "bit" }, ...[-1, 1].map((dy) => wire(middleOf(qubits + k) + dy)))),
    svg("path", { class: "cursor", d: `M${layout.cursor} ${height}V6l-3 -5h6l-3 5` }),
    ...layout.placed.map((each) => asButton(drawGate(each, layout, middleOf), each.gate, each === next, controls)),
  );
  const names = drawNames([...circuit.wires.map(({ name }) => name), ...layout.bits], middleOf, height);
  return [html("div", { class: "circuit" }, names, diagram), drawNotes(circuit, extent, controls)];
}

/** Scrolls the diagram, and not the page, to the current position. */
export function revealPosition(within: Element): void {
  const [frame, names, cursor, next] = [".circuit", ".names", ".cursor", ".gate[tabindex='0'] .halo"].map((each) =>
    within.querySelector(each),
  );
  if (!frame || !names || !cursor || !next) return;
  const view = frame.getBoundingClientRect();
  const gate = next.getBoundingClientRect();
  // The names cover the left of the diagram.
  const covered = names.getBoundingClientRect().width;
  const free = frame.clientWidth - covered;
  const wanted = Math.max(0.2 * free, Math.min(0.6 * free, free - gate.width - 16));
  frame.scrollLeft += cursor.getBoundingClientRect().left - (view.left + covered + wanted);
  frame.scrollTop += gate.top - (view.top + Math.max(TOP, (view.height - gate.height) / 2));
}

function drawNotes(circuit: Circuit, extent: Extent, { askFor }: Controls): HTMLElement {
  const more = (side: "before" | "after") => () =>
    askFor?.({ [side]: Math.min(extent[side] + MORE_GATES, MOST_GATES) });
  const isFull = circuit.gates.filter((gate) => !gate.done).length >= extent.after;
  return note(
    askFor && circuit.moreBefore && extent.before < MOST_GATES && button("Earlier gates", more("before")),
    askFor && circuit.moreAfter && isFull && extent.after < MOST_GATES && button("Later gates", more("after")),
    !askFor && (circuit.moreBefore || (circuit.moreAfter && isFull)) && "Only the gates near this step are drawn. ",
    circuit.gates.some((gate) => gate.inCone) && "Highlighted gates can affect the assertion. ",
    circuit.moreAfter && !isFull && "What follows depends on a measurement. ",
    "Click a gate to go to it; with Shift, past it.",
  );
}

function drawNames(names: string[], middleOf: Heights, height: number): SVGElement {
  const width = names.reduce((most, name) => Math.max(most, shortened(name, 16).length), 0) * CHARACTER + 10;
  const texts = names.map((name, row) =>
    svg("text", { x: width - 6, y: middleOf(row) }, shortened(name, 16), tooltip(name)),
  );
  return svg("svg", { class: "names", width, height }, ...texts);
}

function drawGate(placed: Placed, { rowOf }: Layout, middleOf: Heights): SVGGElement {
  const { gate, caption, x, boxWidth: width } = placed;
  const [top, bottom] = [middleOf(placed.firstRow), middleOf(placed.lastQubitRow)];
  const cone = gate.inCone === null ? "" : gate.inCone ? "in-cone" : "outside-cone";
  return svg(
    "g",
    { class: `gate ${kindOf(gate)} ${gate.done ? "done" : "pending"} ${cone}`, transform: `translate(${x})` },
    tooltip(describe(gate)),
    svg("rect", { class: "halo", x: -width / 2 - 3, y: top - 14, width: width + 6, height: bottom - top + 28, rx: 5 }),
    ...drawLinks(placed, middleOf),
    svg("line", { y1: top, y2: bottom }),
    ...gate.controls.map((qubit) =>
      svg("circle", { class: !gate.negated.includes(qubit) && "control", cy: middleOf(rowOf(qubit)), r: 3.5 }),
    ),
    ...gate.targets.flatMap((qubit) => drawTarget(placed, middleOf(rowOf(qubit)))),
    caption !== "" && svg("text", { class: "caption", y: top - 18 }, caption),
  );
}

function kindOf({ kind, forced }: Gate): string {
  if (kind === "skipped") return "skipped";
  return forced === null ? "" : "forced";
}

function describe({ kind, text, condition, place }: Gate): string {
  const lines = [kind === "skipped" ? `skipped: ${text}` : text];
  if (condition?.text) lines.push(`runs only if ${condition.text}`);
  return [...lines, `${place.source.name}:${place.line}`].join("\n");
}

/** A double line down to the bits, with a dot on each that is read and an arrow at the one that is written. */
function drawLinks({ lastQubitRow, lastRow, readRows, writtenRow }: Placed, middleOf: Heights): SVGElement[] {
  if (lastRow === lastQubitRow) return [];
  const [from, to] = [middleOf(lastQubitRow), middleOf(lastRow)];
  const marks: SVGElement[] = readRows.map((row) => svg("circle", { class: "control", cy: middleOf(row), r: 3.5 }));
  if (writtenRow !== undefined) {
    marks.push(svg("path", { class: "control", d: `M0 ${middleOf(writtenRow)}l-4 -7h8z` }));
  }
  return [svg("path", { class: "link", d: `M-1.2 ${from}V${to - 3}M1.2 ${from}V${to - 3}` }), ...marks];
}

function drawTarget({ gate, label, boxWidth: width }: Placed, y: number): SVGElement[] {
  if (label) return [svg("rect", { x: -width / 2, y: y - 11, width, height: 22, rx: 3 }), svg("text", { y }, label)];
  if (gate.label === "swap") return [svg("path", { d: `M-5 ${y - 5}l10 10m0 -10l-10 10` })];
  return [svg("circle", { cy: y, r: 8 }), svg("path", { d: `M-8 ${y}h16M0 ${y - 8}v16` })];
}

/** Tab reaches the gate that is next, and the arrow keys the others. */
function asButton(element: SVGGElement, { id }: Gate, isNext: boolean, controls: Controls): SVGGElement {
  element.setAttribute("role", "button");
  element.tabIndex = isNext ? 0 : -1;
  element.dataset.key = String(id);
  element.addEventListener("click", ({ shiftKey }) => controls.goTo(id, shiftKey));
  element.addEventListener("keydown", (event) => {
    const neighbour = { ArrowLeft: element.previousElementSibling, ArrowRight: element.nextElementSibling }[event.key];
    if (neighbour instanceof SVGGElement) neighbour.focus();
    else if (event.key === "Enter" || event.key === " ") controls.goTo(id, event.shiftKey);
    else return;
    event.preventDefault();
  });
  return element;
}
