// One map: what it does, how good it is, and a place to use it.

import { get, sendFile } from "./api.js";
import { drawClouds } from "./charts.js";
import { card, download, field, fill, h, link, number, select, setError, table } from "./dom.js";

export async function showMap(main, id) {
  const path = `/maps/${id}`;
  const map = await get(path);
  const [chart, histograms] = [h("div.chart"), h("div.histograms")];
  const slider = h("input", { type: "range", id: "t", min: 0, max: 1, step: 0.02, value: 1 });
  const position = h("output", {}, "1.00");
  fill(
    main,
    h(
      "div.title",
      {},
      h("h1", {}, `Map in ${map.dim} dimension${map.dim > 1 ? "s" : ""}`),
      h("span.badge", {}, map.estimator.replace("_", " ")),
      link(`#/experiments/${map.experiment_id}`, "Its experiment"),
      h("a.button", { href: `${path}/export` }, "Download the map"),
    ),
    h("p.notice", {}, map.correction?.summary ?? map.quality.verdict),
    h(
      "div.split",
      {},
      h(
        "div.stack",
        {},
        card("Transport", chart, h("div.row", {}, h("label", { htmlFor: "t" }, "t"), slider, position)),
        mover(path, slider),
      ),
      h("div.stack", {}, quality(map), map.diagnostics && diagnostics(map.diagnostics)),
    ),
    map.quality.columns && byColumn(map.quality.columns),
    card("Columns", h("p.muted", {}, "Before (dashed), after (blue), and the target (orange)."), histograms),
  );

  const preview = await get(`${path}/preview`);
  histograms.append(...preview.histograms.map(histogram));
  slider.oninput = () => {
    position.value = Number(slider.value).toFixed(2);
    return drawClouds(chart, preview, Number(slider.value));
  };
  await slider.oninput();
}

const figures = (header, rows) => table(header, rows.map(([name, value]) => [name, number(value)]));

function byColumn(columns) {
  const rows = columns
    .toSorted((a, b) => b.distance_after - a.distance_after)
    .map((c) => [c.name, number(c.distance_before), c.status_before, number(c.distance_after), c.status_after]);
  return card(
    "Each column against the target",
    h("p.muted", {}, "How far off it is, in its own standard deviations. The furthest come first."),
    table(["Column", "Before", "Was", "After", "Now"], rows),
  );
}

function quality({ quality, w2_squared, training, keep_shares, is_gradient }) {
  return card(
    "Quality",
    figures(
      [`On ${number(quality.rows)} held-out rows`, `Sliced W₂² to the ${keep_shares ? "reweighted " : ""}target`],
      [
        ["Before", quality.distance_before],
        ["Mean shift", quality.baselines.mean_shift],
        ["Linear map", quality.baselines.linear],
        ["Quantile mapping", quality.baselines.quantile],
        [h("strong", {}, "This map"), quality.distance_after],
        ["Sampling noise", quality.noise],
      ],
    ),
    h(
      "p.muted",
      {},
      `Points move a mean squared distance of ${number(w2_squared)}. A round trip misses by `,
      `${number(100 * quality.round_trip_error)}% of the source's variance. ${training.reason}`,
      is_gradient === false && " The map is a chain of steps, and as a whole not exactly a gradient.",
    ),
  );
}

function diagnostics({ scope, direction, inner_gap, outer_gap, beta, bound, error }) {
  const rows = { "Inner gap": inner_gap, "Outer gap": outer_gap, "β": beta, "Error bound": bound, "Measured error": error };
  return card(
    "Diagnostics",
    figures([`Of the ${direction} map`, "Value"], Object.entries(rows).filter(([, value]) => value !== null)),
    h("p.muted", {}, scope),
    error === null && h("p.muted", {}, "The outer gap and the bound need a known true map."),
  );
}

function mover(path, slider) {
  const direction = select("direction", { forward: "Source → target", inverse: "Target → source" });
  const matrix = h("input", { name: "matrix", placeholder: "X" });
  const picker = h("input", { type: "file", name: "points" });
  const outcome = h("p", { role: "status" });
  picker.onchange = async () => {
    const [file] = picker.files;
    setError(picker);
    outcome.textContent = "Moving…";
    try {
      const query = { direction: direction.value, t: slider.value, matrix: matrix.value };
      const response = await sendFile(`${path}/transport`, file, query);
      download(await response.blob(), file.name.replace(/\.gz$/i, "").replace(/(\.[^.]*)?$/, ".moved$1"));
      const outside = Number(response.headers.get("X-Points-Outside"));
      const names = (header) => response.headers.get(header).split(",").map(decodeURIComponent).join(", ");
      const [columns, sheets] = [names("X-Columns-Outside"), names("X-Sheets-Left-Out")];
      outcome.textContent = `Moved to t = ${slider.value}. Points far outside the training data: ${number(outside)}${columns && `, in ${columns}`}.`;
      if (sheets) outcome.append(` The workbook's other sheets were left out: ${sheets}.`);
    } catch (error) {
      outcome.textContent = "";
      setError(picker, error.message);
    }
    picker.value = "";
  };
  const hint = "Drop a table, and get it back with its ids and other columns.";
  const choices = [field("Direction", direction), field("Matrix", matrix, "Of an h5ad file: X, a layer or an obsm key.")];
  return card("Move new rows", h("div.stack", {}, h("div.fields", {}, choices), field("Table", picker, hint)), outcome);
}

function histogram({ column, edges, shares }) {
  const svg = (tag, attributes) => {
    const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
    for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
    return element;
  };
  const [bins, top] = [edges.length - 1, 1.03 * Math.max(...Object.values(shares).flat())];
  const picture = svg("svg", { viewBox: `0 0 ${bins} 1`, preserveAspectRatio: "none", "aria-hidden": true });
  for (const name of ["target", "source", "moved"]) {
    const steps = shares[name].map((share, i) => `${i},${1 - share / top} ${i + 1},${1 - share / top}`);
    picture.append(svg("polyline", { class: name, points: `0,1 ${steps.join(" ")} ${bins},1` }));
  }
  const range = h("small", {}, h("span", {}, number(edges[0])), h("span", {}, number(edges[bins])));
  return h("figure", {}, h("figcaption", {}, column), picture, range);
}
