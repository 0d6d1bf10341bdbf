// The state panel's page.
import type { Extent, Snapshot } from "../debugging/protocol";
import type { ToPage } from "../panel/messages";
import { drawAmplitudes } from "./amplitudes";
import { drawQubits } from "./bloch";
import { drawCircuit, revealPosition } from "./circuit";
import { html, note, present, type Child } from "./dom";
import { counted } from "./format";
import { host } from "./host";
import { drawInteractions } from "./interactions";
import { drawLanes } from "./lanes";

function section(title: string, draw: (snapshot: Snapshot, extent: Extent) => Child[]) {
  const content = html("div", { class: "content" });
  const element = html("details", { open: "", id: title.toLowerCase() }, html("summary", {}, title), content);
  return { element, content, draw };
}

const header = html("header", { role: "status" });
const sections = [
  section("Circuit", ({ circuit }, extent) => drawCircuit(circuit, extent)),
  section("Lanes", ({ lanes }) => drawLanes(lanes)),
  section("Amplitudes", ({ state, qubitCount }, extent) => (qubitCount ? drawAmplitudes(state, extent) : [])),
  section("Qubits", drawQubits),
  section("Interactions", ({ interactions, qubitCount }) => drawInteractions(interactions, qubitCount)),
];
const main = html("main", { hidden: "" }, ...sections.map(({ element }) => element));

function drawHeader({ atEnd, place, position, qubitCount, failure }: Snapshot): Child[] {
  const where = atEnd ? "End of the program" : `${place.source.name.replace(/.*[\\/]/, "")}:${place.line}`;
  return [
    html("b", {}, where),
    html("span", {}, `${counted(position, "statement")} run · ${counted(qubitCount, "qubit")}`),
    failure &&
      html(
        "p",
        { class: `failure ${failure.verdict}` },
        html("b", {}, `assert-${failure.kind}`),
        ` ${failure.message}`,
      ),
  ];
}

function show(snapshot: Snapshot, extent: Extent): void {
  const focused = document.hasFocus() ? document.activeElement?.getAttribute("data-key") : undefined;
  header.replaceChildren(...present(drawHeader(snapshot)));
  for (const { element, content, draw } of sections) {
    content.replaceChildren(...present(draw(snapshot, extent)));
    element.hidden = !content.hasChildNodes();
  }
  revealPosition();
  if (focused) main.querySelector<HTMLElement>(`[data-key="${CSS.escape(focused)}"]`)?.focus({ preventScroll: true });
}

window.addEventListener("message", ({ data }: MessageEvent<ToPage>) => {
  document.body.ariaBusy = String(data.kind === "running");
  if (data.kind !== "running") main.hidden = data.kind === "notice";
  if (data.kind === "snapshot") show(data.snapshot, data.extent);
  else if (data.kind === "notice") header.replaceChildren(note(data.text));
  else if (main.hidden) header.replaceChildren(note("Running…"));
});
document.body.append(header, main);
host.postMessage({ kind: "ready" });
