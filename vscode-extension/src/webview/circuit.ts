// The gates round the current position. A click on one goes there.
import type { Circuit, Extent } from "../debugging/protocol";
import { CHARACTER, layOut, ROW, type Layout, type Placed } from "./circuitLayout";
import { button, html, note, svg, tooltip, type Child } from "./dom";
import { shortened } from "./format";
import { askFor, host } from "./host";

const MOST_GATES = 500;
const MORE_GATES = 120;
const TOP = 8;

const middleOf = (row: number) => TOP + (row + 0.5) * ROW;

export function drawCircuit(circuit: Circuit, extent: Extent): Child[] {
  if (!circuit.wires.length) return [note("There are no gates here.")];
  const layout = layOut(circuit);
  const height = TOP + circuit.wires.length * ROW;
  const next = layout.placed.find(({ gate }) => !gate.done) ?? layout.placed.at(-1);
  const diagram = svg(
    "svg",
    { width: layout.width, height, class: "diagram" },
    ...circuit.wires.map((_, row) => svg("line", { class: "wire", x2: "100%", y1: middleOf(row), y2: middleOf(row) })),
    svg("path", { class: "cursor", d: `M${layout.cursor} ${height}V6l-3 -5h6l-3 5` }),
    ...layout.placed.map((each) => drawGate(each, layout, each === next)),
  );
  const hasCone = circuit.gates.some((gate) => gate.inCone);
  const more = (side: "before" | "after") => () => askFor({ [side]: Math.min(extent[side] + MORE_GATES, MOST_GATES) });
  const isFull = circuit.gates.filter((gate) => !gate.done).length >= extent.after;
  return [
    html("div", { class: "circuit" }, drawNames(circuit, height), diagram),
    note(
      circuit.moreBefore && extent.before < MOST_GATES && button("Earlier gates", more("before")),
      circuit.moreAfter && isFull && extent.after < MOST_GATES && button("Later gates", more("after")),
      hasCone && "Highlighted gates can affect the assertion. ",
      circuit.moreAfter && !isFull && "What follows depends on a measurement. ",
      "Click a gate to go to it; with Shift, past it.",
    ),
  ];
}

/** Scrolls the diagram, and not the page, to the current position. */
export function revealPosition(): void {
  const [frame, cursor, next] = [".circuit", ".cursor", ".gate[tabindex='0']"].map((each) =>
    document.querySelector(each),
  );
  if (!frame || !cursor || !next) return;
  const view = frame.getBoundingClientRect();
  frame.scrollLeft += cursor.getBoundingClientRect().left - (view.left + 0.6 * view.width);
  frame.scrollTop += next.getBoundingClientRect().top - (view.top + view.height / 2);
}

function drawNames({ wires }: Circuit, height: number): SVGElement {
  const names = wires.map(({ name }) => ({ name, short: shortened(name, 16) }));
  const width = names.reduce((most, { short }) => Math.max(most, short.length), 0) * CHARACTER + 10;
  const texts = names.map(({ name, short }, row) =>
    svg("text", { x: width - 6, y: middleOf(row) }, short, tooltip(name)),
  );
  return svg("svg", { class: "names", width, height }, ...texts);
}

function drawGate(placed: Placed, { rowOf }: Layout, isNext: boolean): SVGElement {
  const { gate, x, width, firstRow, lastRow } = placed;
  const [top, bottom] = [middleOf(firstRow), middleOf(lastRow)];
  const cone = gate.inCone === null ? "" : gate.inCone ? "in-cone" : "outside-cone";
  const element = svg(
    "g",
    {
      class: `gate ${gate.done ? "done" : "pending"} ${cone}`,
      transform: `translate(${x})`,
      role: "button",
      tabindex: isNext ? 0 : -1,
      "data-key": gate.id,
    },
    tooltip(`${gate.text}\n${gate.place.source.name}:${gate.place.line}`),
    svg("rect", { class: "halo", x: -width / 2 - 3, y: top - 14, width: width + 6, height: bottom - top + 28, rx: 5 }),
    svg("line", { y1: top, y2: bottom }),
    ...gate.controls.map((qubit) =>
      svg("circle", { class: !gate.negated.includes(qubit) && "control", cy: middleOf(rowOf(qubit)), r: 3.5 }),
    ),
    ...gate.targets.flatMap((qubit) => drawTarget(placed, middleOf(rowOf(qubit)))),
  );
  const go = ({ shiftKey }: MouseEvent | KeyboardEvent) =>
    host.postMessage({ kind: "goTo", id: gate.id, after: shiftKey });
  element.addEventListener("click", go);
  element.addEventListener("keydown", (event) => {
    const neighbour = { ArrowLeft: element.previousElementSibling, ArrowRight: element.nextElementSibling }[event.key];
    if (neighbour instanceof SVGGElement) neighbour.focus();
    else if (event.key === "Enter" || event.key === " ") go(event);
    else return;
    event.preventDefault();
  });
  return element;
}

function drawTarget({ gate, label, width }: Placed, y: number): SVGElement[] {
  if (label) return [svg("rect", { x: -width / 2, y: y - 11, width, height: 22, rx: 3 }), svg("text", { y }, label)];
  if (gate.label === "swap") return [svg("path", { d: `M-5 ${y - 5}l10 10m0 -10l-10 10` })];
  return [svg("circle", { cy: y, r: 8 }), svg("path", { d: `M-8 ${y}h16M0 ${y - 8}v16` })];
}
