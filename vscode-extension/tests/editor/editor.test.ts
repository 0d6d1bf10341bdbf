// The built .vsix in a real VS Code. One editor serves a suite's scenarios; `--test-name-pattern` chooses some.
import { after, before, describe, it } from "node:test";
import { commands } from "./commands";
import { debugging } from "./debugging";
import { editing } from "./editing";
import { panel } from "./panel";
import type { ServerOptions } from "./server";
import { addOwnPython, trust } from "./trust";
import { Workbench, type Scenarios } from "./workbench";

function suite(title: string, scenarios: Scenarios, options?: ServerOptions): void {
  describe(title, () => {
    let code: Workbench;
    before(async () => (code = await Workbench.start(options)));
    after(() => code.stop());

    for (const [name, scenario] of Object.entries(scenarios)) {
      it(name, async () => {
        try {
          await scenario(code);
        } catch (error) {
          await code.screenshot(`failed ${name}`);
          throw error;
        } finally {
          await code.tidy();
        }
      });
    }
  });
}

suite("in a real VS Code", { ...editing, ...debugging, ...panel, ...commands });
suite("in Restricted Mode", trust, { untrusted: true, prepare: addOwnPython });
