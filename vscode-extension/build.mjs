// Bundles the extension into dist/, or with --tests the tests into out/.
// --stepper builds the notebook stepper into the Python package, which is committed so that installing needs no Node.
import { build } from "esbuild";
import { readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";

const STEPPER = "../qdebug/report/debugger/stepper.js";
const forNode = { bundle: true, platform: "node", target: "node20", logLevel: "warning" };

async function buildTests() {
  for (const folder of ["out/unit", "out/editor"]) rmSync(folder, { recursive: true, force: true });
  await build({
    ...forNode,
    entryPoints: ["tests/**/*.test.ts"],
    outdir: "out",
    outbase: "tests",
    packages: "external",
  });
}

async function buildExtension() {
  rmSync("dist", { recursive: true, force: true });
  const output = { outdir: "dist", bundle: true, minify: true, metafile: true };
  await build({ ...output, entryPoints: ["src/webview/panel.ts", "src/webview/panel.css"] });
  const { metafile } = await build({ ...output, ...forNode, entryPoints: ["src/extension.ts"], external: ["vscode"] });
  const bundled = Object.keys(metafile.inputs).flatMap(
    (file) => file.match(/^.*node_modules\/(?:@[^/]+\/)?[^/]+/) ?? [],
  );
  writeFileSync("dist/LICENSE.txt", ["..", ...new Set(bundled)].map(licenceOf).join("\n\n"));
}

function licenceOf(folder) {
  const file = readdirSync(folder).find((name) => /^licen[cs]e/i.test(name));
  const name = folder === ".." ? "qdebug" : folder.split("node_modules/").at(-1);
  return `${name}\n\n${readFileSync(`${folder}/${file}`, "utf8")}`;
}

async function stepperScript() {
  const bundled = async (entry, options) =>
    (await build({ entryPoints: [entry], bundle: true, minify: true, write: false, ...options })).outputFiles[0].text;
  return bundled("src/notebook/stepper.ts", {
    define: { STYLES: JSON.stringify(await bundled("src/notebook/stepper.css")) },
    banner: { js: "/* Built from vscode-extension/src/notebook by `npm run stepper`. Do not edit. */" },
  });
}

async function checkStepper() {
  if (readFileSync(STEPPER, "utf8").replaceAll("\r\n", "\n") !== (await stepperScript())) {
    throw new Error(`${STEPPER} is out of date: run \`npm run stepper\` and commit it`);
  }
}

if (process.argv.includes("--tests")) await buildTests();
else if (process.argv.includes("--stepper")) writeFileSync(STEPPER, await stepperScript());
else if (process.argv.includes("--check-stepper")) await checkStepper();
else await buildExtension();
