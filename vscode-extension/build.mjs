// Bundles the extension into dist/, or with --tests the tests into out/.
import { build } from "esbuild";
import { readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";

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

await (process.argv.includes("--tests") ? buildTests() : buildExtension());
