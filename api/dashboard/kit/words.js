// How the service's numbers and names read on a page.

export const KINDS = {
  fit: "One map",
  estimation: "Error against sample size",
  approximation: "Error against network width",
  correction: "Batch correction",
};
export const SCALES = {
  none: "As measured",
  log1p: "log(1 + x)",
  asinh: "asinh(x / cofactor)",
  auto: "Chosen from the data",
};
export const ESTIMATORS = {
  composite: "Semidual, as in a fit",
  neural: "Semidual's minimax game alone",
  closed_form: "A curve for each column, then a linear step",
  constant: "The target's mean",
  entropic: "The entropic map",
  linear: "The linear map",
  mean_shift: "A shift of the mean",
  quantile: "Quantile mapping",
};
// The labels of controls, by the name that the service's messages have for the option.
export const OPTIONS = {
  columns: "Only these columns",
  header: "First row",
  sheet: "Sheet",
  matrix: "Matrix",
  drop_bad_rows: "Skip rows with an unreadable cell",
  dim: "Dimension",
  cofactor: "Cofactor",
  sample_sizes: "Sample sizes",
  potential_widths: "Potential widths",
  map_widths: "Map widths",
  keep_shares: "Keep rows in their populations",
  "truth.points": "Test points",
  "truth.mapped": "Their true images",
};
const OPTION = /`(\w+)`|(?<![\w.'])(\w+_\w+|truth\.\w+)(?![\w'])/g;

// A message that names controls, and not the API's options.
export const plain = (message) =>
  message.replace(OPTION, (text, quoted, bare) =>
    Object.hasOwn(OPTIONS, quoted ?? bare) ? `“${OPTIONS[quoted ?? bare]}”` : text,
  );

export function number(value) {
  if (value === null || value === undefined) return "–";
  const size = Math.abs(value);
  if (size && (size < 1e-3 || size >= 1e9)) return value.toExponential(2);
  return value.toLocaleString("en", Number.isInteger(value) ? {} : { maximumSignificantDigits: 3 });
}

export const percent = (share) => `${number(100 * share)}%`;
export const count = (n, noun, plural = `${noun}s`) => `${number(n)} ${n === 1 ? noun : plural}`;
export const range = (ends) =>
  ends ? (ends[1] === null ? `${number(ends[0])} or more` : ends.map(number).join(" to ")) : "–";
// A spec's number or list, as it would be typed.
export const sizesText = (value) =>
  [value ?? []]
    .flat()
    .map((entry) => [entry].flat().join("×"))
    .join(", ");
export const spaced = (name) => name.replaceAll("_", " ");
export const when = (seconds) =>
  new Date(1000 * seconds).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
export const some = (names, most = 8) =>
  names.slice(0, most).join(", ") + (names.length > most ? ` and ${number(names.length - most)} more` : "");

export const benchmarkTitle = ({ benchmark, dim }) => `${benchmark}, D = ${dim}`;
export const datasetTitle = ({ name }) => name?.trim() || "Untitled dataset";

export function title({ name, spec: { kind, problem } }) {
  return name?.trim() || (problem.benchmark ? benchmarkTitle(problem) : `Untitled ${kind}`);
}

// The datasets of a spec's problem, each as its role and its id.
export function datasetsOf({ source, target, truth, reference, batches = [] }) {
  const moved = batches.filter((id) => id !== reference).map((id) => ["batch", id]);
  return [...Object.entries({ source, target, ...truth, reference }).filter(([, id]) => id), ...moved];
}
