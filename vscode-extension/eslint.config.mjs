import js from "@eslint/js";
import typescript from "typescript-eslint";

export default typescript.config(
  { ignores: ["dist", "out", "**/*.{mjs,cjs}"] },
  js.configs.recommended,
  typescript.configs.strictTypeChecked,
  {
    languageOptions: { parserOptions: { projectService: true } },
    rules: {
      "@typescript-eslint/no-confusing-void-expression": ["error", { ignoreArrowShorthand: true }],
      "@typescript-eslint/no-floating-promises": [
        "error",
        { allowForKnownSafeCalls: [{ from: "package", package: "node:test", name: ["test", "describe", "it"] }] },
      ],
      "@typescript-eslint/restrict-template-expressions": ["error", { allowNumber: true }],
      // Users' text must stay text.
      "no-restricted-properties": ["error", { property: "innerHTML" }, { property: "insertAdjacentHTML" }],
      "no-restricted-imports": ["error", { name: "node:child_process", importNames: ["exec", "execSync"] }],
    },
  },
  {
    // The drawings also serve pages outside the editor.
    files: ["src/drawing/**"],
    rules: { "no-restricted-imports": ["error", { patterns: ["vscode*", "node:*", "../*", "!../debugging"] }] },
  },
);
