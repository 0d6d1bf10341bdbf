// A Bloch sphere for each qubit, a page at a time.
import type { Extent, Qubit, Snapshot, Vector } from "../debugging/protocol";
import type { Controls } from "./controls";
import { button, html, note, svg, type Child } from "./dom";
import { decimal, percent, withoutNoise } from "./format";

const RADIUS = 34;
const AZIMUTH = 0.45;
const ELEVATION = 0.3;

export function drawQubits(
  { qubits: { start, items }, qubitCount }: Snapshot,
  { qubitCount: page }: Extent,
  { askFor }: Controls,
): Child[] {
  const spheres = items.length
    ? html("div", { class: "spheres" }, ...items.map(drawQubit))
    : note("No qubit is declared here yet.");
  if (!askFor)
    return [spheres, items.length < qubitCount && note(`These are ${items.length} of ${qubitCount} qubits.`)];
  const turnTo = (first: number) => () => askFor({ qubitStart: first });
  const choice = html("select", { "aria-label": "Qubits shown", "data-key": "page" });
  // At most a few hundred choices, however many qubits there are.
  const stride = page * Math.ceil(qubitCount / page / 200);
  const starts = new Set([start, ...Array.from({ length: Math.ceil(qubitCount / stride) }, (_, k) => k * stride)]);
  for (const first of [...starts].sort((a, b) => a - b)) {
    choice.append(
      html(
        "option",
        { value: first, selected: first === start && "" },
        `${first} to ${Math.max(first, Math.min(first + page, qubitCount) - 1)}`,
      ),
    );
  }
  choice.addEventListener("change", () => askFor({ qubitStart: Number(choice.value) }));
  return [
    (qubitCount > page || start > 0) &&
      note(
        button("Previous", turnTo(Math.max(0, start - page)), start > 0),
        choice,
        button("Next", turnTo(start + page), start + page < qubitCount),
      ),
    spheres,
  ];
}

function drawQubit({ name, localNames, probability, bloch, purity, unavailable }: Qubit): HTMLElement {
  const title = html("b", {}, name, localNames.length > 0 && ` (${localNames.join(", ")})`);
  if (bloch === null || probability === null || purity === null) {
    return html("figure", { title: unavailable ?? "" }, drawSphere(null), html("figcaption", {}, title, "unavailable"));
  }
  const isPure = purity > 1 - 1e-9;
  return html(
    "figure",
    {
      class: !isPure && "mixed",
      title: `${name}\nBloch vector (${bloch.map(decimal).join(", ")})\npurity ${Number(purity.toPrecision(9))}`,
    },
    drawSphere(bloch),
    html(
      "figcaption",
      {},
      title,
      `P(1) ${percent(withoutNoise(probability))}`,
      !isPure && html("div", {}, "entangled"),
    ),
  );
}

function drawSphere(vector: Vector | null): SVGElement {
  const equator = (sweep: number) => `M${-RADIUS} 0A${RADIUS} ${RADIUS * Math.sin(ELEVATION)} 0 0 ${sweep} ${RADIUS} 0`;
  const label = (text: string, at: Vector) => svg("text", project(at), text);
  return svg(
    "svg",
    { viewBox: "-48 -48 96 96", "aria-hidden": "true" },
    svg("circle", { class: "globe", r: RADIUS }),
    svg("path", { d: equator(0) }),
    svg("path", {
      class: "behind",
      d: equator(1) + segment([-1, 0, 0], [1, 0, 0]) + segment([0, -1, 0], [0, 1, 0]) + segment([0, 0, -1], [0, 0, 1]),
    }),
    label("|0⟩", [0, 0, 1.27]),
    label("|1⟩", [0, 0, -1.29]),
    label("x", [1.5, 0, 0]),
    label("y", [0, 1.3, 0]),
    ...(vector ? drawArrow(vector) : []),
  );
}

/** With its shadow on the equator's plane, which tells front from back. */
function drawArrow(vector: Vector): SVGElement[] {
  const shadow: Vector = [vector[0], vector[1], 0];
  const tip = project(vector);
  return [
    svg("path", { class: "shadow", d: segment([0, 0, 0], shadow) + segment(shadow, vector) }),
    svg("path", { class: "arrow", d: segment([0, 0, 0], vector) }),
    svg("circle", { class: "tip", cx: tip.x, cy: tip.y, r: 3.5 }),
  ];
}

function segment(from: Vector, to: Vector): string {
  const [start, end] = [project(from), project(to)];
  return `M${start.x} ${start.y}L${end.x} ${end.y}`;
}

/** x points at the viewer and to the left, y to the right, and z up. */
function project([x, y, z]: Vector): { x: number; y: number } {
  const towards = x * Math.cos(AZIMUTH) + y * Math.sin(AZIMUTH);
  return {
    x: RADIUS * (y * Math.cos(AZIMUTH) - x * Math.sin(AZIMUTH)),
    y: RADIUS * (towards * Math.sin(ELEVATION) - z * Math.cos(ELEVATION)),
  };
}
