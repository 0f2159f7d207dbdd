// A new experiment, on a benchmark or on two files. Controls are named as the spec's fields are.

import { get, request, sendFile, submit } from "./api.js";
import { card, field, fill, h, select, setError } from "./dom.js";

const SIDES = ["source", "target"];
const input = (name, properties) => h("input", { name, ...properties });
const numbers = (text) => (text.trim() ? text.trim().split(/[\s,]+/).map(Number) : null);
const key = (name) => name.trim().toLowerCase();
const has = (names, name) => names.some((other) => key(other) === key(name));

export async function showForm(main) {
  const { items } = await get("/benchmarks");
  const benchmarks = Object.fromEntries(items.map((b) => [b.name, `${b.name}: ${b.description}`]));
  const kinds = { fit: "One map", estimation: "Error against sample size" };
  const ticks = h("fieldset.row", { hidden: true });
  const failure = h("p.notice.bad", { hidden: true, role: "alert" });
  const start = h("button.primary", {}, "Start");
  const weights = select("weights", { "": "None" });
  const transform = select("transform", {
    none: "As measured",
    log1p: "log(1 + x)",
    asinh: "asinh(x / cofactor)",
    auto: "Chosen from the data",
  });
  const matrix = input("matrix", { placeholder: "X" });
  const cofactor = field("Cofactor", input("cofactor", { type: "number", value: 5, step: "any" }));

  const files = h(
    "div.stack",
    {},
    h(
      "div.fields",
      {},
      field("Source table", input("source", { type: "file" }), "Drop the rows to be moved."),
      field("Target table", input("target", { type: "file" }), "Drop the rows they should match."),
    ),
    ticks,
    h(
      "div.fields",
      {},
      field("Row weights", weights, "A column of either table. It is not moved."),
      field("Scale", transform, "The map works on it, and answers in your units."),
      cofactor,
      field("Matrix", matrix, "Of h5ad files: X, a layer or an obsm key."),
    ),
    h("label", {}, input("drop_bad_rows", { type: "checkbox" }), " Skip rows with an unreadable cell"),
    h("label", {}, input("standardized", { type: "checkbox" }), " Weigh columns equally, whatever their units"),
    h("label", {}, input("keep_shares", { type: "checkbox" }), " Keep rows in their populations, such as cell types"),
  );
  const benchmark = h(
    "div.fields",
    {},
    field("Benchmark", select("problem.benchmark", benchmarks)),
    field("Dimension", input("problem.dim", { type: "number", value: 2 })),
  );
  const sizes = field("Sample sizes", input("sample_sizes", { placeholder: "Chosen for you" }));
  const data = select("data", { benchmark: "A benchmark with a known map", files: "My own two tables" });
  const kind = select("kind", { ...kinds, approximation: "Error against network width" });
  const form = h(
    "form.stack",
    { noValidate: true },
    card("Data", h("div.stack", {}, h("div.fields", {}, field("Learn from", data)), benchmark, files)),
    card(
      "Experiment",
      h(
        "div.fields",
        {},
        field("Name", input("name", { placeholder: "Optional" })),
        field("Measure", kind),
        sizes,
        field("Seeds", input("seeds", { type: "number", placeholder: "Chosen for you" })),
        field("Preset", select("solver.preset", { default: "default", accurate: "accurate", paper: "paper (hours)" })),
      ),
    ),
    failure,
    h("div", {}, start),
  );
  main.append(h("h1", {}, "New experiment"), form);

  kind.onchange = () => (sizes.hidden = kind.value !== "estimation");
  data.onchange = () => {
    benchmark.hidden = kind.lastChild.disabled = data.value === "files";
    files.hidden = !benchmark.hidden;
    kind.value = benchmark.hidden ? "fit" : "estimation";
    kind.onchange();
  };
  data.onchange();
  transform.onchange = () => (cofactor.hidden = transform.value !== "asinh");
  transform.onchange();

  const [tables, latest] = [{}, {}];
  for (const side of SIDES) {
    const control = form.elements[side];
    control.onchange = async () => {
      setError(control);
      const asked = (latest[side] = columnsOf(control, matrix.value));
      const answer = await asked.catch((error) => error);
      if (asked !== latest[side]) return; // Answers can overtake one another.
      if (answer instanceof Error) setError(control, answer.message);
      tables[side] = answer instanceof Error ? undefined : answer;
      showTicks(ticks, tables);
      showWeights(weights, tables);
    };
  }
  matrix.onchange = () => SIDES.forEach((side) => form.elements[side].onchange());
  form.onsubmit = async (event) => {
    event.preventDefault();
    start.disabled = failure.hidden = true;
    form.querySelectorAll("[aria-invalid]").forEach((control) => setError(control));
    await send(form, ticks, tables).catch((error) => showErrors(form, failure, error));
    start.disabled = false;
  };
}

async function columnsOf({ files: [file] }, matrix) {
  return file && (await sendFile("/datasets/columns", file, { matrix })).json();
}

// The columns that both tables have. Those that hold measurements start ticked.
function showTicks(ticks, { source, target }) {
  const shared = source && target ? source.columns.filter((name) => has(target.columns, name)) : [];
  const boxes = shared.map((name) => {
    const checked = has(source.features, name) && has(target.features, name);
    const reason = source.ignored_reasons[name] ?? target.ignored_reasons[name];
    const box = h("label", {}, input("columns", { type: "checkbox", value: name, checked }), ` ${name}`);
    return h("span", {}, box, reason && h("small", {}, ` (${reason})`));
  });
  ticks.hidden = !boxes.length;
  fill(ticks, h("legend", {}, "Columns to move"), boxes);
}

function showWeights(control, tables) {
  const chosen = control.value;
  const names = [...new Set(SIDES.flatMap((side) => tables[side]?.features ?? []))];
  fill(control, control.firstChild, names.map((name) => h("option", { value: name }, name)));
  control.value = names.includes(chosen) ? chosen : "";
}

async function send(form, ticks, tables) {
  const value = (name) => form.elements[name].value;
  const spec = {
    kind: value("kind"),
    name: value("name") || null,
    seeds: value("seeds") ? Number(value("seeds")) : null,
    sample_sizes: value("kind") === "estimation" ? numbers(value("sample_sizes")) : null,
    solver: { preset: value("solver.preset") },
  };
  if (value("data") === "benchmark") {
    const problem = { benchmark: value("problem.benchmark"), dim: Number(value("problem.dim")) };
    return submit({ ...spec, problem });
  }

  const ticked = [...ticks.querySelectorAll(":checked")].map((box) => `"${box.value.replaceAll('"', '""')}"`);
  if (!ticks.hidden && !ticked.length) throw new Error("Tick at least one column.");
  const query = {
    columns: ticked.join(","),
    drop_bad_rows: form.elements.drop_bad_rows.checked,
    matrix: value("matrix"),
  };
  const problem = {};
  try {
    for (const side of SIDES) {
      const weighted = value("weights") && has(tables[side]?.columns ?? [], value("weights"));
      problem[side] = await upload(form.elements[side], weighted ? { ...query, weights: value("weights") } : query);
    }
    spec.name ??= SIDES.map((side) => form.elements[side].files[0].name).join(" → ").slice(0, 200);
    const cost = form.elements.standardized.checked ? "standardized" : "euclidean";
    spec.transform = value("transform");
    if (spec.transform === "asinh") spec.cofactor = Number(value("cofactor"));
    await submit({ ...spec, problem, cost, keep_shares: form.elements.keep_shares.checked });
  } catch (error) {
    for (const id of Object.values(problem)) await request(`/datasets/${id}`, { method: "DELETE" });
    throw error;
  }
}

async function upload({ name, files: [file] }, query) {
  try {
    if (!file) throw new Error("Choose a file.");
    return (await (await sendFile("/datasets", file, query)).json()).id;
  } catch (error) {
    throw Object.assign(error, { fields: [{ field: name, message: error.message }] });
  }
}

// Each error goes beside the control that it names, and any other under the form.
function showErrors(form, failure, error) {
  const controls = [...form.querySelectorAll(".field > [name]")].filter((c) => c.offsetParent);
  for (const { field = "", message } of error.fields?.length ? error.fields : [error]) {
    const mentions = ({ name }) => name.includes("_") || name === "problem.dim" ? message.includes(name.split(".").pop()) : false;
    const control = controls.find(({ name }) => field.startsWith(name)) ?? controls.find(mentions);
    if (control) setError(control, message);
    else Object.assign(failure, { textContent: message, hidden: false });
  }
  form.querySelector("[aria-invalid=true]")?.focus();
}
