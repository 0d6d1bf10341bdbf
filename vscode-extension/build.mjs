// Bundles the extension into dist/, or with --tests the tests into out/.
import { build } from "esbuild";
import { copyFileSync, rmSync } from "node:fs";

const forNode = { bundle: true, platform: "node", target: "node20", logLevel: "warning" };

if (process.argv.includes("--tests")) {
  for (const folder of ["out/unit", "out/editor"]) rmSync(folder, { recursive: true, force: true });
  await build({
    ...forNode,
    entryPoints: ["tests/**/*.test.ts"],
    outdir: "out",
    outbase: "tests",
    packages: "external",
  });
} else {
  rmSync("dist", { recursive: true, force: true });
  await build({ ...forNode, entryPoints: ["src/extension.ts"], outdir: "dist", external: ["vscode"], minify: true });
  copyFileSync("../LICENSE", "dist/LICENSE.txt");
}
