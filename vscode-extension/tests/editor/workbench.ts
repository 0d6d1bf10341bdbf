// What a user does in VS Code, and sees there.
import * as path from "node:path";
import { chromium, type Browser, type Locator, type Page } from "playwright-core";
import { OUTPUT, startServer, type Server } from "./server";
import { PATIENCE, until } from "./waiting";

const BROWSER_FLAGS = [
  "--disable-quic",
  "--disable-background-networking",
  "--disable-component-update",
  "--disable-sync",
  "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
];

export class Workbench {
  private constructor(
    readonly server: Server,
    private readonly browser: Browser,
    readonly page: Page,
  ) {}

  static async start(options: { trusted: boolean }): Promise<Workbench> {
    const server = await startServer(options);
    const browser = await chromium.launch({
      executablePath: process.env.CHROMIUM ?? "/usr/bin/chromium",
      args: BROWSER_FLAGS,
      // Chromium's sandbox does not run as root.
      chromiumSandbox: process.getuid?.() !== 0,
    });
    const page = await browser.newPage({ viewport: { width: 1440, height: 860 } });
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

  async open(file: string): Promise<void> {
    await this.quickOpen(file, file);
    await this.see(`.editor-group-container.active .monaco-editor[data-uri$="/${file}"] .view-line`);
  }

  /** The list does not refresh while it is open, and what is asked for may still be on its way. */
  private async quickOpen(typed: string, label: string): Promise<void> {
    const row = this.page.locator(".quick-input-list .label-name").getByText(label, { exact: true }).first();
    await until(`"${label}" is offered`, async () => {
      try {
        await this.page.keyboard.press("F1");
        await this.page.locator(".quick-input-box input").fill(typed, { timeout: 5000 });
        await row.click({ timeout: 5000 });
        return true;
      } catch {
        return false;
      }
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

  async expand(text: RegExp): Promise<void> {
    await until(`${text.source} is expanded`, async () => {
      const row = await this.variable(text);
      if ((await row.getAttribute("aria-expanded")) === "true") return true;
      await row.locator(".monaco-tl-twistie").click();
      return false;
    });
  }

  async screenshot(name: string): Promise<void> {
    await this.page.screenshot({ path: path.join(OUTPUT, `${name}.png`) });
  }
}
