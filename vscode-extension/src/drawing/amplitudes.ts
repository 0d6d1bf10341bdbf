// The largest amplitudes: a bar for each probability, and a colour and a dial for each phase.
import type { Amplitude, Extent, Snapshot } from "../debugging/protocol";
import type { Controls } from "./controls";
import { button, html, note, svg, type Child } from "./dom";
import { angle, complex, percent } from "./format";
import { ketCells } from "./kets";

const MOST_AMPLITUDES = 256;

export function drawAmplitudes(
  { amplitudes, more, unavailable }: Snapshot["state"],
  extent: Extent,
  { askFor }: Controls,
): Child[] {
  if (unavailable) return [note(`Unavailable: ${unavailable}`)];
  const largest = Math.max(...amplitudes.map((each) => each.probability));
  const kets = ketCells(amplitudes.map((each) => each.bits));
  const rows = amplitudes.map((each, row) =>
    html(
      "tr",
      {},
      kets[row],
      html("td", { class: "wide" }, bar(each, largest)),
      html("td", { class: "number" }, percent(each.probability)),
      html("td", {}, dial(each), angle(each.phase)),
      html("td", { class: "number" }, complex(each.re, each.im)),
    ),
  );
  const heads = [
    html("th", {}, "State"),
    html("th", { colspan: 2 }, "Probability"),
    html("th", {}, "Phase"),
    html("th", { class: "number" }, "Amplitude"),
  ];
  const total = amplitudes.reduce((sum, each) => sum + each.probability, 0);
  const showMore = () => askFor?.({ amplitudes: Math.min(4 * extent.amplitudes, MOST_AMPLITUDES) });
  return [
    html("table", { class: "amplitudes" }, html("tr", {}, ...heads), ...rows),
    note(
      askFor && more && extent.amplitudes < MOST_AMPLITUDES && button("More amplitudes", showMore),
      more && `These ${amplitudes.length} largest hold ${percent(total)}. `,
      "The first qubit is the rightmost bit.",
    ),
  ];
}

export function bar({ probability, phase }: Amplitude, largest: number): HTMLElement {
  const fill = tinted(html("div"), phase);
  fill.style.width = `${(100 * probability) / largest}%`;
  return html("div", { class: "bar" }, fill);
}

export function dial({ phase }: Amplitude): SVGElement {
  const hand = svg("line", { x2: 6 * Math.cos(phase), y2: -6 * Math.sin(phase) });
  return tinted(
    svg("svg", { class: "dial", viewBox: "-8 -8 16 16", "aria-hidden": "true" }, svg("circle", { r: 6.5 }), hand),
    phase,
  );
}

function tinted<T extends HTMLElement | SVGElement>(element: T, phase: number): T {
  element.style.setProperty("--phase", `${phase}rad`);
  return element;
}
