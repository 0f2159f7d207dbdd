// Files that the browser saves, and their names.

import { button } from "./widgets.js";

export function download(blob, name) {
  const href = URL.createObjectURL(blob);
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

// A title, as part of a file's name.
export const slug = (title) =>
  title
    .replace(/\.(csv|tsv|xlsx|parquet|json|npy|fcs|h5ad)\b/gi, "")
    .replaceAll("→", "to")
    .match(/[\p{L}\p{N}_]+/gu)
    ?.join("-")
    .slice(0, 80) ?? "semidual";

export function csv(rows) {
  // A spreadsheet would run text that starts like a formula.
  const text = (cell) => `"${cell.replace(/^[=+\-@\t\r]/, "'$&").replaceAll('"', '""')}"`;
  const cell = (value) => (typeof value === "string" && !/^\w*$/.test(value) ? text(value) : value);
  return new Blob(
    rows.map((row) => `${row.map(cell)}\n`),
    { type: "text/csv" },
  );
}

// The file is named with the `words` that are given.
export function csvButton(rows, words, text = "Download CSV") {
  return button(text, () => download(csv(rows), `${words.filter(Boolean).map(slug).join(".").slice(0, 150)}.csv`));
}
