// What a user does in VS Code, and sees there.
import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import * as path from "node:path";
import { chromium, type Browser, type FrameLocator, type Locator, type Page } from "playwright-core";
import { OUTPUT, startServer, type Server, type ServerOptions } from "./server";
import { PATIENCE, until } from "./waiting";

const BROWSER_FLAGS = [
  "--disable-quic",
  "--disable-background-networking",
  "--disable-component-update",
  "--disable-sync",
  "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
];

/** The count of sessions, which shows whichever view is open. */
const SESSION = ".activitybar .action-item:has(.codicon-run-view-icon) .badge-content";

const WINDOW = { width: 1440, height: 860 };
/** The workspace's folder for the files of one scenario. */
const OWN_FOLDER = "own";

const THEMES = {
  dark: { name: "Dark Modern", kind: "vs-dark" },
  light: { name: "Light Modern", kind: "vs" },
  "high-contrast": { name: "Dark High Contrast", kind: "hc-black" },
};

export type Scenarios = Record<string, (code: Workbench) => Promise<void>>;

export function startBrowser(): Promise<Browser> {
  return chromium.launch({
    executablePath: process.env.CHROMIUM ?? "/usr/bin/chromium",
    args: BROWSER_FLAGS,
    // Chromium's sandbox does not run as root.
    chromiumSandbox: process.getuid?.() !== 0,
  });
}

export class Workbench {
  private constructor(
    readonly server: Server,
    private readonly browser: Browser,
    readonly page: Page,
  ) {}

  static async start(options: ServerOptions = {}): Promise<Workbench> {
    const server = await startServer(options);
    const browser = await startBrowser();
    const page = await browser.newPage({ viewport: WINDOW });
    page.setDefaultTimeout(PATIENCE);
    await page.goto(server.url);
    await page.locator(".explorer-folders-view .monaco-list-row").first().waitFor();
    return new Workbench(server, browser, page);
  }

  async stop(): Promise<void> {
    await this.browser.close();
    await this.server.stop();
  }

  async see(selector: string, hasText?: string | RegExp): Promise<Locator> {
    const found = this.page.locator(selector, { hasText }).filter({ visible: true }).first();
    await found.waitFor();
    return found;
  }

  async click(selector: string, hasText?: string | RegExp): Promise<void> {
    await (await this.see(selector, hasText)).click();
  }

  async gone(selector: string, hasText?: string | RegExp): Promise<void> {
    const found = this.page.locator(selector, { hasText }).filter({ visible: true });
    await until(`${selector} is gone`, async () => (await found.count()) === 0);
  }

  async command(title: string): Promise<void> {
    await this.quickOpen(`>${title}`, title);
  }

  /** A search is slow to find a new file, which its whole path finds at once. */
  async open(file: string, typed = file): Promise<void> {
    await this.quickOpen(typed, file);
    await this.see(`.editor-group-container.active .monaco-editor[data-uri$="/${file}"] .view-line`);
  }

  /** Writes a file that lasts for this scenario, and gives its path. */
  write(name: string, text: string): string {
    const file = path.join(this.server.workspace, OWN_FOLDER, name);
    mkdirSync(path.dirname(file), { recursive: true });
    writeFileSync(file, text);
    return file;
  }

  async openNew(name: string, text: string): Promise<string> {
    const file = this.write(name, text);
    await this.command("View: Focus First Editor Group");
    await this.open(path.basename(name), file);
    return file;
  }

  /** Leaves the edit unsaved. */
  async replaceLine(text: string, replacement: string): Promise<void> {
    await this.putCursorOn(text);
    await this.page.keyboard.press("Shift+End");
    await this.page.keyboard.insertText(replacement);
    await this.see(".tab.active.dirty");
  }

  async enterInConsole(text: string): Promise<void> {
    await this.command("Debug Console: Focus on Debug Console View");
    await this.see(".repl-input-wrapper .monaco-editor.focused");
    await this.page.keyboard.insertText(text);
    await this.page.keyboard.press("Enter");
  }

  async debugFailureOn(text: string): Promise<void> {
    await this.see(".squiggly-error");
    await this.putCursorOn(text);
    await this.offer("Debug this failure");
    await this.page
      .locator(".action-widget .monaco-list-row", { hasText: "Debug this failure" })
      .click({ force: true });
  }

  /** Points at a column of a line, again and again, until a pop-up with this text shows. */
  async hoverUntil(text: string, column: number, selector: string, hasText: RegExp): Promise<void> {
    const popUp = this.page.locator(selector, { hasText }).filter({ visible: true }).first();
    await until(`a hover says ${hasText.source}`, async () => {
      await this.page.mouse.move(400, 10);
      await this.line(text).hover({ position: { x: 8.4 * (column + 0.5), y: 8 }, force: true });
      return popUp.waitFor({ timeout: 3000 }).then(
        () => true,
        () => false,
      );
    });
  }

  /** The list does not refresh while it is open, and what is asked for may still be on its way. */
  async quickOpen(typed: string, label: string): Promise<void> {
    const row = this.page.locator(".quick-input-list .label-name").getByText(label, { exact: true }).first();
    await until(`"${label}" is offered`, async () => {
      try {
        await this.page.keyboard.press("F1");
        await this.page.locator(".quick-input-box input").fill(typed, { timeout: 5000 });
        await row.click({ timeout: 5000 });
        return true;
      } catch {
        await this.page.keyboard.press("Escape");
        return false;
      }
    });
  }

  /** Opens the quick fixes until one with this title is among them. */
  async offer(title: string): Promise<void> {
    await until(`"${title}" is offered`, async () => {
      await this.page.keyboard.press("Escape");
      await this.page.keyboard.press("Control+.");
      const row = this.page.locator(".action-widget .monaco-list-row", { hasText: title }).first();
      return row.waitFor({ timeout: 3000 }).then(
        () => true,
        () => false,
      );
    });
  }

  /** A menu ignores clicks for a moment after it opens. */
  async chooseInMenu(title: string): Promise<void> {
    await (await this.see(".monaco-menu .action-item", title)).hover();
    await this.see(".monaco-menu .action-item.focused", title);
    await this.page.keyboard.press("Enter");
  }

  async chooseFile(name: string): Promise<void> {
    await this.see(".quick-input-list .monaco-list-row", /^\.\./);
    await this.page.locator(".quick-input-box input").fill(path.join(this.server.workspace, name));
    await until("the dialog closes", async () => {
      await this.page
        .locator(".quick-input-action .monaco-button")
        .first()
        .click({ timeout: 2000 })
        .catch(() => undefined);
      return !(await this.page.locator(".quick-input-widget").isVisible());
    });
  }

  /** Monaco draws spaces as no-break spaces. */
  line(text: string): Locator {
    const pattern = text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&").replaceAll(" ", "\\s");
    return this.page.locator(".editor-instance .view-line", { hasText: new RegExp(pattern) }).first();
  }

  async putCursorOn(text: string): Promise<void> {
    await this.line(text).click({ position: { x: 2, y: 8 } });
  }

  async stoppedAt(text: string): Promise<void> {
    const marker = this.page.locator(".debug-top-stack-frame-line");
    const top = (element: Element) => element.getBoundingClientRect().top;
    await until(`the debugger is at "${text}"`, async () => {
      const tops = await marker.evaluateAll((all) => all.map((each) => each.getBoundingClientRect().top));
      return tops.includes(await this.line(text).evaluate(top));
    });
  }

  async opacityOf(text: string): Promise<number> {
    return this.line(text)
      .locator("span span")
      .first()
      .evaluate((span) => Number(getComputedStyle(span).opacity));
  }

  async variable(text: RegExp): Promise<Locator> {
    return this.see(".debug-variables .monaco-list-row", text);
  }

  async expand(text: RegExp, view = ".debug-variables"): Promise<void> {
    await until(`${text.source} is expanded`, async () => {
      const row = await this.see(`${view} .monaco-list-row`, text);
      if ((await row.getAttribute("aria-expanded")) === "true") return true;
      await row.locator(".monaco-tl-twistie").click();
      return false;
    });
  }

  /** The page in the one webview that is in view. */
  get webview(): FrameLocator {
    return this.page
      .locator("iframe.webview")
      .filter({ visible: true })
      .contentFrame()
      .locator("#active-frame")
      .contentFrame();
  }

  async seeInWebview(selector: string, hasText?: string | RegExp): Promise<Locator> {
    const found = this.webview.locator(selector, { hasText }).first();
    await found.waitFor();
    return found;
  }

  async breakAt(text: string): Promise<void> {
    const marks = this.page.locator(".editor-instance .cgmr[class*=codicon-debug-breakpoint]");
    const before = await marks.count();
    await this.putCursorOn(text);
    await this.page.keyboard.press("F9");
    await until("the breakpoint shows", async () => (await marks.count()) > before);
  }

  async stopDebugging(): Promise<void> {
    await this.command("Debug: Stop");
    await this.gone(SESSION);
  }

  /** Leaves nothing for the next test to trip over. */
  async tidy(): Promise<void> {
    await this.page.keyboard.press("Escape");
    await this.page.setViewportSize(WINDOW);
    await until("every session has ended", async () => {
      if (!(await this.page.locator(SESSION).filter({ visible: true }).count())) return true;
      await this.page.keyboard.press("Shift+F5");
      return false;
    });
    if (await this.page.locator(".tab.dirty").count()) {
      await this.command("File: Save All Files");
      await this.gone(".tab.dirty");
    }
    await this.command("View: Close All Editors");
    rmSync(path.join(this.server.workspace, OWN_FOLDER), { recursive: true, force: true });
    await this.command("Remove All Breakpoints");
    if (await this.page.locator(".notification-toast").count())
      await this.command("Notifications: Clear All Notifications");
    if (await this.page.locator(".part.panel").isVisible()) await this.command("View: Toggle Panel Visibility");
  }

  /** Through the editor, which is slow to notice when something else writes the file. */
  async setInWorkspace(settings: object): Promise<void> {
    await this.command("Preferences: Open Workspace Settings (JSON)");
    await this.click('.monaco-editor[data-uri$="/settings.json"] .view-lines');
    await this.page.keyboard.press("Control+A");
    await this.page.keyboard.insertText(JSON.stringify(settings));
    await this.see(".tab.dirty");
    await this.page.keyboard.press("Control+S");
    await this.gone(".tab.dirty");
  }

  async useTheme(theme: keyof typeof THEMES): Promise<void> {
    await this.command("Preferences: Color Theme");
    await this.page.locator(".quick-input-box input[placeholder*='Color Theme']").fill(THEMES[theme].name);
    await this.page
      .locator(".quick-input-list .label-name")
      .getByText(THEMES[theme].name, { exact: true })
      .first()
      .click();
    await this.see(`.monaco-workbench.${THEMES[theme].kind}`);
  }

  async screenshot(name: string): Promise<void> {
    await this.page.mouse.move(400, 10);
    await this.page.screenshot({ path: path.join(OUTPUT, `${name}.png`) });
  }
}
