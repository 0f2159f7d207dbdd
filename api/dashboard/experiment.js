// One experiment, filling in as its runs end.

import { get, isActive, post } from "./api.js";
import { drawCurve, drawGrid, drawRate } from "./charts.js";
import { badge, card, download, field, fill, h, link, number, progress, select, table, title } from "./dom.js";

export async function showExperiment(main, id, signal) {
  const path = `/experiments/${id}`;
  const first = await get(path);
  const [head, result, runs] = [h("div.stack"), h("div.stack"), h("div.stack.runs")];
  main.append(head, result, runs);
  const views = {
    estimation: [showRate, showRuns],
    approximation: [showGrid, showRuns],
    fit: [showFit, showRuns],
    correction: [showBatches],
  };
  const [showResult, showDetails] = views[first.kind];

  let stage, drawing = Promise.resolve();
  function update(experiment) {
    fill(head, heading(experiment, path));
    if (stage === (stage = `${experiment.status} ${experiment.progress.done}`)) return;
    const draw = () => Promise.all([showResult(result, path, experiment), showDetails?.(runs, path)]);
    drawing = drawing.then(draw, draw);
  }
  update(first);
  if (!isActive(first) || signal.aborted) return;

  const events = new EventSource(new URL(`${path}/events`, location.origin));
  signal.addEventListener("abort", () => events.close());
  events.onmessage = ({ data }) => {
    const experiment = JSON.parse(data);
    update(experiment);
    if (!isActive(experiment)) events.close();
  };
}

function heading(experiment, path) {
  const act = (verb) => async () => {
    await post(`${path}/${verb}`);
    dispatchEvent(new Event("hashchange"));
  };
  const trouble = experiment.failure ?? experiment.waiting;
  return [
    h(
      "div.title",
      {},
      h("h1", {}, title(experiment)),
      isActive(experiment) && progress(experiment),
      badge(experiment.status),
      isActive(experiment) && h("button", { onclick: act("cancel") }, "Cancel"),
      ["failed", "cancelled"].includes(experiment.status) && h("button", { onclick: act("retry") }, "Retry"),
      experiment.map_id && h("a.button.primary", { href: `#/maps/${experiment.map_id}` }, "Open the map"),
    ),
    trouble && h("p.notice.bad", {}, trouble),
  ];
}

async function showFit(parent, _, { map_id }) {
  if (map_id) fill(parent, h("p.notice", {}, (await get(`/maps/${map_id}`)).quality.verdict));
}

async function showBatches(parent, path) {
  const { reference, batches } = await get(`${path}/correction`);
  const change = (scores, key) => scores && `${number(scores[`${key}_before`])} → ${number(scores[`${key}_after`])}`;
  const labelled = batches.some((batch) => batch.labels);
  const rows = batches.map(({ dataset, name, status, error, map_id, correction, labels }) => [
    name ?? dataset,
    badge(status),
    error ?? correction?.summary,
    change(correction, "mixing"),
    ...(labelled ? [change(labels, "vote")] : []),
    map_id && link(`#/maps/${map_id}`, "Open its map"),
  ]);
  const header = ["Batch", "Status", "Report", "Mixing", ...(labelled ? ["Own label"] : []), "Map"];
  const onto = h("p", {}, `Reference: ${reference.name ?? reference.dataset}`);
  fill(parent, card("Batches", onto, table(header, rows)));
}

async function showRate(parent, path) {
  const rate = await get(`${path}/rate`);
  const chart = parent.querySelector(".chart") ?? h("div.chart");
  const baselines = Object.entries(rate.baselines);
  const rows = rate.points.map((p) => [p.n, p.m, p.error, p.l2_uvp, p.seeds]);
  const csv = [
    ["n", "m", "error", "l2_uvp", "seeds", ...baselines.map(([name]) => `${name}_error`)],
    ...rows.map((row, i) => [...row, ...baselines.map(([, line]) => line[i].error)]),
  ];
  const interval = rate.slope_ci?.map((end) => end.toFixed(2)).join(" to ");
  const numbers = card(
    "Rate",
    h("p", {}, rate.summary),
    interval && h("p.muted", {}, `95% interval: ${interval}`),
    table(["N", "M", "Error", "L2-UVP %", "Seeds"], rows.map((row) => row.map(number))),
    h("p", {}, csvButton(csv, "rate.csv")),
  );
  const what = rate.error_source === "estimated" ? "Estimated error" : "Error";
  fill(parent, h("div.split", {}, card(`${what} against sample size`, chart), numbers));
  await drawRate(chart, rate);
}

async function showGrid(parent, path) {
  const { cells } = await get(`${path}/approximation`);
  const chart = parent.querySelector(".chart") ?? h("div.chart");
  const keys = ["potential_width", "map_width", "error", "l2_uvp"];
  const rows = cells.map((cell) => keys.map((key) => cell[key]));
  const numbers = card(
    "Cells",
    table(["Potential", "Map", "Error", "L2-UVP %"], rows.map((row) => row.map(number))),
    h("p", {}, csvButton([keys, ...rows], "widths.csv")),
  );
  fill(parent, h("div.split", {}, card("L2-UVP (%) against network widths", chart), numbers));
  await drawGrid(chart, cells);
}

function csvButton(rows, name) {
  const save = () => download(new Blob(rows.map((row) => `${row}\n`), { type: "text/csv" }), name);
  return h("button", { onclick: save }, "Download CSV");
}

async function showRuns(parent, path) {
  const { items } = await get(`${path}/runs`);
  const rows = items.map((run) => [
    describe(run),
    badge(run.status),
    run.failure ?? number(run.error),
    number(run.seconds || null),
    run.map_id && link(`#/maps/${run.map_id}`, run.estimator),
  ]);
  const finished = items.filter((run) => run.map_id);
  const picker = select("run", Object.fromEntries(finished.map((run) => [run.map_id, describe(run)])));
  picker.value = parent.querySelector("select")?.value ?? finished[0]?.map_id;
  const chart = parent.querySelector(".chart") ?? h("div.chart.short");
  picker.onchange = async () => drawCurve(chart, (await get(`/maps/${picker.value}/curve`)).points);
  const curves = finished.length > 0 && card("Training curve", field("Run", picker), chart);
  fill(parent, h("div.split", {}, card("Runs", table(["Run", "Status", "Error", "Seconds", "Map"], rows)), curves));
  if (curves) await picker.onchange();
}

function describe({ reference, n, m, potential_width, map_width, seed }) {
  if (reference) return "Reference";
  if (potential_width) return `Widths ${potential_width} and ${map_width}, seed ${seed}`;
  if (!n) return `Seed ${seed}`;
  return `N ${number(n)}${m === n ? "" : `, M ${number(m)}`}, seed ${seed}`;
}
