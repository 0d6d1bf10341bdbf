// Fits one of qdebug's HTML reports into a webview.
/** A report is one file that loads nothing, and a saved one is held to that too. */
const POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'; script-src 'unsafe-inline'";

const FOLLOW_LINKS = `{
  const editor = acquireVsCodeApi();
  document.addEventListener("click", (event) => {
    const link = event.target.closest("a[href^='file:']");
    if (!link) return;
    event.preventDefault();
    event.stopPropagation();
    editor.postMessage(link.href);
  }, true);
}`;

/** The script goes before the page's own policy, which covers only what follows it. */
export function forWebview(page: string, theme: "light" | "dark"): string {
  const head = `<meta http-equiv="Content-Security-Policy" content="${POLICY}"><script>${FOLLOW_LINKS}</script>`;
  // A parser adds the attributes of the page's own <html> to this one, and ignores its doctype.
  return `<!doctype html><html data-theme="${theme}">${head}${page}`;
}
