// The state panel's page: a StateView, joined to the extension.
import { StateView } from "../drawing/view";
import type { FromPage, ToPage } from "../panel/messages";

declare function acquireVsCodeApi(): { postMessage(message: FromPage): void };

const host = acquireVsCodeApi();
const view = new StateView({
  goTo: (id, after) => host.postMessage({ kind: "goTo", id, after }),
  askFor: (change) => host.postMessage({ kind: "extent", change }),
});

window.addEventListener("message", ({ data }: MessageEvent<ToPage>) => {
  if (data.kind === "snapshot") view.show(data.snapshot, data.extent);
  else if (data.kind === "notice") view.showNotice(data.text);
  else view.showRunning();
});
document.body.append(view.element);
host.postMessage({ kind: "ready" });
