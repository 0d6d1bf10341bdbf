// Which qubits gates have joined, as chords of a ring.
import type { Interactions } from "../debugging/protocol";
import { note, svg, tooltip, type Child } from "./dom";
import { counted, shortened } from "./format";

const MOST_LABELS = 16;
const MARGIN = { x: 96, y: 26 };

export function drawInteractions({ nodes, edges, more }: Interactions, qubitCount: number): Child[] {
  if (!edges.length) return [note("No gate has joined two qubits since they were declared, measured or reset.")];
  const radius = Math.min(130, 22 + 7 * nodes.length);
  const around = (place: number, distance: number) => {
    const turn = (2 * Math.PI * place) / nodes.length;
    return { x: -distance * Math.cos(turn), y: -distance * Math.sin(turn) };
  };
  const points = new Map(nodes.map(({ index, name }, place) => [index, { name, ...around(place, radius) }]));
  const chords = edges.map(({ a, b, gates }) => {
    const [from, to] = [points.get(a), points.get(b)];
    if (!from || !to) return null;
    // The longer a chord, the more it bends to the middle.
    const pull = 0.5 - Math.hypot(from.x - to.x, from.y - to.y) / (8 * radius);
    const d = `M${from.x} ${from.y}Q${pull * (from.x + to.x)} ${pull * (from.y + to.y)} ${to.x} ${to.y}`;
    const width = Math.min(4, 1.2 + Math.log2(gates) / 2);
    return svg("path", { d, "stroke-width": width }, tooltip(`${from.name} and ${to.name}: ${counted(gates, "gate")}`));
  });
  const size = Math.min(5, (2 * radius) / nodes.length);
  const dots = [...points.values()].map(({ name, x, y }) => svg("circle", { cx: x, cy: y, r: size }, tooltip(name)));
  const stride = Math.ceil(nodes.length / MOST_LABELS);
  const labels = nodes.map(({ name }, place) => {
    if (place % stride || place + stride > nodes.length) return null;
    const at = around(place, radius + 13);
    const anchor = Math.abs(at.x) < 10 ? "middle" : at.x < 0 ? "end" : "start";
    return svg("text", { ...at, "text-anchor": anchor }, shortened(name, 12));
  });
  const [width, height] = [2 * (radius + MARGIN.x), 2 * (radius + (nodes.length > 2 ? MARGIN.y : -10))];
  const frame = { class: "graph", width, viewBox: `${-width / 2} ${-height / 2} ${width} ${height}`, role: "img" };
  const summary = `${counted(edges.length, "pair")} among ${nodes.length} of ${counted(qubitCount, "qubit")}`;
  return [
    svg("svg", { ...frame, "aria-label": summary }, ...chords, ...dots, ...labels),
    note(more ? `The first ${summary}` : summary, ", joined by gates since they were last measured or reset."),
  ];
}
