// The built .vsix in a real VS Code. One editor serves a suite's scenarios; `--test-name-pattern` chooses some.
import { after, describe, it } from "node:test";
import { commands } from "./commands";
import { debugging } from "./debugging";
import { drawing } from "./drawing";
import { editing } from "./editing";
import { lifeCycle } from "./lifeCycle";
import { panel } from "./panel";
import { python } from "./python";
import { scripts } from "./scripts";
import type { ServerOptions } from "./server";
import { addOwnPython, trust } from "./trust";
import { Workbench, type Scenarios } from "./workbench";

function suite(title: string, scenarios: Scenarios, options?: ServerOptions): void {
  describe(title, () => {
    // The editor starts with the first scenario that runs, so a suite that is left out costs nothing.
    let started: Promise<Workbench> | undefined;
    after(async () => (await started)?.stop());

    for (const [name, scenario] of Object.entries(scenarios)) {
      it(name, async () => {
        const code = await (started ??= Workbench.start(options));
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

describe("the state panel alone", drawing);
suite("in a real VS Code", { ...editing, ...debugging, ...panel, ...lifeCycle, ...commands, ...scripts });
suite("with the Python extension", python, { withPython: true });
suite("in Restricted Mode", trust, { untrusted: true, prepare: addOwnPython });
