// Draws snapshots into one element. It needs only the DOM and view.css, so any page can hold one, or several.
import type { Extent, Place, Snapshot } from "../debugging/protocol";
import { drawAmplitudes } from "./amplitudes";
import { drawQubits } from "./bloch";
import { drawCircuit, revealPosition } from "./circuit";
import type { Controls } from "./controls";
import { html, note, present, type Child } from "./dom";
import { counted } from "./format";
import { drawInteractions } from "./interactions";
import { drawLanes } from "./lanes";

type Draw = (snapshot: Snapshot, extent: Extent, controls: Controls) => Child[];

function section(title: string, draw: Draw) {
  const content = html("div", { class: "content" });
  const element = html("details", { open: "", id: title.toLowerCase() }, html("summary", {}, title), content);
  return { element, content, draw };
}

export class StateView {
  private readonly header = html("header", { role: "status" });
  private readonly circuit = section("Circuit", ({ circuit }, ...rest) => drawCircuit(circuit, ...rest));
  private readonly sections = [
    this.circuit,
    section("Lanes", ({ lanes }) => drawLanes(lanes)),
    section("Amplitudes", ({ state, qubitCount }, ...rest) => (qubitCount ? drawAmplitudes(state, ...rest) : [])),
    section("Qubits", drawQubits),
    section("Interactions", ({ interactions, qubitCount }) => drawInteractions(interactions, qubitCount)),
  ];
  private readonly main = html("main", { hidden: "" }, ...this.sections.map(({ element }) => element));
  readonly element = html("div", { class: "qdebug-state" }, this.header, this.main);

  constructor(private readonly controls: Controls) {
    // The header is as wide as the view, and its height does not depend on how the tables are fitted.
    new ResizeObserver(() => this.fitTables()).observe(this.header);
    new ResizeObserver(() => revealPosition(this.circuit.content)).observe(this.circuit.content);
    for (const { element } of this.sections) element.addEventListener("toggle", () => this.fitTables());
  }

  show(snapshot: Snapshot, extent: Extent): void {
    const focused = this.main.querySelector(":focus")?.getAttribute("data-key");
    this.element.ariaBusy = "false";
    this.main.hidden = false;
    this.header.replaceChildren(...present(drawHeader(snapshot)));
    for (const { element, content, draw } of this.sections) {
      content.replaceChildren(...present(draw(snapshot, extent, this.controls)));
      element.hidden = !content.hasChildNodes();
    }
    this.fitTables();
    revealPosition(this.circuit.content);
    if (focused) {
      this.main.querySelector<HTMLElement>(`[data-key="${CSS.escape(focused)}"]`)?.focus({ preventScroll: true });
    }
  }

  /** The last snapshot fades until the next one comes. */
  showRunning(): void {
    this.element.ariaBusy = "true";
    if (this.main.hidden) this.header.replaceChildren(note("Running…"));
  }

  showNotice(text: string): void {
    this.element.ariaBusy = "false";
    this.main.hidden = true;
    this.header.replaceChildren(note(text));
  }

  /** Nothing in a table is ever cut: one that is too wide gives each of its rows several lines. */
  private fitTables(): void {
    for (const table of this.main.querySelectorAll("table")) {
      table.classList.remove("stacked");
      table.classList.toggle("stacked", table.offsetWidth > this.main.clientWidth);
    }
  }
}

function drawHeader({ atEnd, place, position, qubitCount, failure, replayed, circuit }: Snapshot): Child[] {
  const banner = (kind: string, ...children: Child[]) => html("p", { class: `banner ${kind}` }, ...children);
  const forced = circuit.forced.map(
    ({ qubit, outcome }) => `The next measurement${qubit === null ? "" : ` of ${qubit}`} is forced to ${outcome}.`,
  );
  return [
    html("b", {}, atEnd ? "End of the program" : lineOf(place)),
    html(
      "span",
      {},
      atEnd && `${fileOf(place)} · `,
      `${counted(position, "statement")} run · ${counted(qubitCount, "qubit")}`,
    ),
    replayed &&
      banner("replayed", `This run takes the outcomes with which the assertion at ${lineOf(replayed)} fails.`),
    forced.length > 0 && banner("forced", forced.join(" ")),
    failure && banner(`failure ${failure.verdict}`, html("b", {}, `assert-${failure.kind}`), ` ${failure.message}`),
  ];
}

function fileOf({ source }: Place): string {
  return source.name.replace(/.*[\\/]/, "");
}

function lineOf(place: Place): string {
  return `${fileOf(place)}:${place.line}`;
}
