import type { Scenarios } from "./workbench";

export const editing: Scenarios = {
  async "a failing assertion gets a squiggle, and a quick fix clears it"(code) {
    await code.open("ghz.qasm");
    await code.see(".squiggly-error");
    await code.putCursorOn("assert-ent q;");
    await code.offer("Debug this failure");
    await code.offer("Fix:");
    await code.screenshot("quick-fix");
    await code.page.keyboard.press("Enter");
    await code.gone(".view-line", /cx\sq\[2\],\sq\[1\]/);
    await code.see(".view-line", /assert-ent\sq;.*✓/);
    await code.gone(".squiggly-error");

    await code.page.keyboard.press("Control+End");
    await code.page.keyboard.insertText("assert-eq q { |000> }");
    await code.see(".squiggly-error");
    await code.command("File: Revert File");
  },

  async "tests run from the Testing view, with coverage, and in the debugger"(code) {
    await code.open("pairs.qasm");
    // An editor that loses the focus stops waiting for its lenses.
    await code.see(".codelens-decoration a", "Run test");
    await code.click(".activitybar .codicon-test-view-icon");
    await code.expand(/^pairs\.qasm/, ".test-explorer");
    const row = await code.see(".test-explorer .monaco-list-row", "test_pair_agrees");
    await row.hover();
    await row.locator(".codicon-testing-run-icon").click();
    await code.see(".test-explorer [aria-label^='test_pair_agrees (Passed)']");

    await code.command("Test: Run All Tests with Coverage");
    await code.see(".test-explorer [aria-label^='test_pair_is_entangled (Failed)']");
    await code.see(".test-coverage-list-item", "pairs.qasm");
    await code.see(".coverage-deco-gutter.coverage-deco-hit");
    await code.see(".test-error-content-widget", /is not entangled/);
    await code.useTheme("light");
    await code.screenshot("testing");
    await code.useTheme("dark");

    await code.page.locator(".codelens-decoration a", { hasText: "Debug test" }).last().click();
    await code.see(".exception-widget", /r\[0\] is not entangled/);
  },
};
