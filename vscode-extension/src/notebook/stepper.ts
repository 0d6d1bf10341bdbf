// The element that `qdebug.debug` puts in a notebook: a StateView over recorded snapshots, with a slider.
import type { Extent, Place, Snapshot } from "../debugging/protocol";
import { button, html, note, present } from "../drawing/dom";
import { StateView } from "../drawing/view";

/** The build puts stepper.css here. */
declare const STYLES: string;

const ELEMENT = "qdebug-stepper-1";
const MARKS = { pass: "✓", fail: "✗", undecided: "?" };
const VERDICTS = { pass: "passes on this run", fail: "fails", undecided: "is undecided" };

/** `code` is a line in three parts, of which the middle one is the statement. */
interface Frame {
  call: string;
  place: Place;
  code: [string, string, string];
}

interface Step {
  snapshot: Snapshot & { circuit: { next: number } };
  frames: Frame[];
  verdict: keyof typeof MARKS | null;
  problem: string;
}

interface Recording {
  steps: Step[];
  shared: unknown[];
  notes: string[];
  extent: Extent;
}

/** In the text, the long lists of a step hold indices into `shared`. */
function parseRecording(text: string): Recording {
  const recording = JSON.parse(text) as Recording;
  for (const { snapshot, frames } of recording.steps) {
    const { circuit, state, qubits } = snapshot;
    const lists: unknown[][] = [frames, circuit.gates, circuit.wires, state.amplitudes, qubits.items];
    for (const list of lists) list.forEach((index, k) => (list[k] = recording.shared[index as number]));
  }
  return recording;
}

class Stepper {
  private readonly view = new StateView({ goTo: (id, after) => this.goTo(id, after) });
  private readonly slider = html("input", { type: "range", min: 0, "aria-label": "Step" });
  private readonly counter = html("output");
  private readonly code = html("div", { class: "code" });
  private readonly problem = html("p", { class: "banner" });
  readonly element: HTMLElement;

  constructor(private readonly recording: Recording) {
    const { steps, notes } = recording;
    this.slider.max = String(steps.length - 1);
    this.slider.addEventListener("input", () => this.show(this.slider.valueAsNumber));
    const back = button("Back", () => this.show(this.slider.valueAsNumber - 1));
    const next = button("Step", () => this.show(this.slider.valueAsNumber + 1));
    this.element = html(
      "div",
      { class: "qdebug-state stepper" },
      steps.length > 1 && html("nav", {}, back, next, this.slider, this.counter),
      html("div", { class: "verdicts" }, ...steps.map((step, index) => this.drawVerdict(step, index))),
      ...notes.map((text) => note(text)),
      this.code,
      this.problem,
      this.view.element,
    );
  }

  /** The first failure is what the reader came for. */
  showFirst(): void {
    const failure = this.recording.steps.findIndex(({ verdict, problem }) => problem && verdict !== "undecided");
    this.show(Math.max(0, failure));
  }

  private show(index: number): void {
    const { steps, extent } = this.recording;
    const step = steps[index];
    if (!step) return;
    this.slider.valueAsNumber = index;
    this.counter.value = `${index + 1} of ${steps.length}`;
    this.code.replaceChildren(...step.frames.map(drawFrame));
    const heading = step.verdict && html("b", {}, `This assertion ${VERDICTS[step.verdict]}. `);
    this.problem.replaceChildren(...present([heading, step.problem]));
    this.problem.className = `banner failure ${step.verdict ?? ""}`;
    this.problem.hidden = !step.verdict && !step.problem;
    // The banner above has the whole diagnosis, of which the view would repeat the first line.
    this.view.show({ ...step.snapshot, failure: null }, extent);
  }

  /** The last step before a gate, or the first after it. */
  private goTo(id: number, after: boolean): void {
    const { steps } = this.recording;
    const past = steps.findIndex(({ snapshot }) => snapshot.circuit.next > id);
    if (past < 0) this.show(steps.length - 1);
    else this.show(after ? past : Math.max(0, past - 1));
  }

  private drawVerdict({ verdict, snapshot }: Step, index: number): HTMLElement | null {
    if (!verdict) return null;
    const element = button(`${MARKS[verdict]} ${lineOf(snapshot.place)}`, () => this.show(index));
    element.className = verdict;
    element.title = `This assertion ${VERDICTS[verdict]}`;
    return element;
  }
}

function drawFrame({ call, place, code: [before, statement, after] }: Frame, depth: number): HTMLElement {
  const isTop = call === "main" || call === "<module>";
  return html(
    "div",
    {},
    html("span", {}, depth === 0 ? "next" : "from"),
    html("code", {}, before, html(depth === 0 ? "mark" : "span", {}, statement), after),
    html("span", {}, lineOf(place), !isTop && ` in ${call}`),
  );
}

function lineOf({ source, line }: Place): string {
  return `${source.name.replace(/.*[\\/]/, "")}:${line}`;
}

/** Notebooks name their themes in many ways, but all of them give a dark one light text. */
function hasLightText(element: Element): boolean {
  const [red = 0, green = 0, blue = 0] = (getComputedStyle(element).color.match(/[\d.]+/g) ?? []).map(Number);
  return red + green + blue > 3 * 128;
}

/** A shadow root keeps the notebook's styles and those of each stepper apart. */
class StepperElement extends HTMLElement {
  connectedCallback(): void {
    if (this.shadowRoot || !this.dataset.recording) return;
    const stepper = new Stepper(parseRecording(this.dataset.recording));
    stepper.element.classList.toggle("dark", hasLightText(this));
    this.attachShadow({ mode: "open" }).append(html("style", {}, STYLES), stepper.element);
    // The arrow keys are for the slider, and not for the notebook's cells.
    this.dataset.lmSuppressShortcuts = "true";
    this.addEventListener("keydown", (event) => event.key.startsWith("Arrow") && event.stopPropagation());
    stepper.showFirst();
  }
}

if (!customElements.get(ELEMENT)) customElements.define(ELEMENT, StepperElement);
