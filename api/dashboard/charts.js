// The plots. Plotly is large, so it loads with the first one.

import { h, number } from "./dom.js";

const colour = (name) => getComputedStyle(document.body).getPropertyValue(`--${name}`);
const BASELINES = { constant: "#8793a6", mean_shift: "#a56bd1", linear: "#e8833a", quantile: "#c2457a", entropic: "#1d9a78" };
// Plotly reads some HTML in its labels.
const literal = (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;");
const axis = (text, more) => ({ title: { text: literal(text) }, automargin: true, zeroline: false, ...more });
let loading;

async function draw(element, traces, layout) {
  loading ??= new Promise((onload) => document.head.append(h("script", { src: "/plotly.min.js", onload })));
  await loading;
  const look = {
    font: { family: "system-ui, sans-serif", color: colour("ink") },
    margin: { l: 10, r: 10, t: 10, b: 10 },
    legend: { orientation: "h", yref: "container", y: 1, yanchor: "top", itemsizing: "constant" },
    uirevision: true,
  };
  await Plotly.react(element, traces, { ...look, ...layout }, { responsive: true, displayModeBar: false });
}

export function drawRate(element, rate) {
  const { points, band, slope, intercept } = rate;
  const size = (point) => point[rate.axis];
  const traces = Object.entries(rate.baselines).map(([name, line]) => ({
    name: name.replace("_", " "),
    x: line.map(size),
    y: line.map((point) => point.error),
    mode: points.length > 1 ? "lines" : "markers",
    line: { color: BASELINES[name], width: 1.5 },
  }));
  if (slope !== null) {
    const x = [Math.min(...points.map(size)), Math.max(...points.map(size))];
    const y = x.map((n) => 10 ** intercept * n ** slope);
    const outline = [...band.map(([n, low]) => [n, low]), ...band.map(([n, , high]) => [n, high]).reverse()];
    const theory = x.map((n) => y[0] * (n / x[0]) ** rate.theoretical_slope);
    traces.push(
      { name: "95% band", x: outline.map((p) => p[0]), y: outline.map((p) => p[1]), mode: "none", fill: "toself", fillcolor: "#2f5fd022" },
      { name: "slope −0.5", x, y: theory, mode: "lines", line: { color: colour("ink"), dash: "dot", width: 1.5 } },
      { name: `fit, slope ${slope.toFixed(2)}`, x, y, mode: "lines", line: { color: colour("moved"), width: 2.5 } },
    );
  }
  traces.push({
    name: "seeds",
    x: points.flatMap((point) => point.errors.map(() => size(point))),
    y: points.flatMap((point) => point.errors),
    mode: "markers",
    marker: { color: colour("moved"), size: 7, opacity: 0.65 },
  });
  const xaxis = axis(rate.axis === "n" ? "Source samples, N" : "Target samples, M", { type: "log", tickvals: points.map(size) });
  return draw(element, traces, { xaxis, yaxis: axis("Mean squared error", { type: "log", tickformat: "~g", minorloglabels: "complete" }) });
}

export function drawGrid(element, cells) {
  const widths = (key) => [...new Set(cells.map((cell) => cell[key]))].sort((a, b) => a - b);
  const [x, y] = [widths("map_width"), widths("potential_width")];
  const at = (s, w) => cells.find((cell) => cell.map_width === s && cell.potential_width === w)?.l2_uvp;
  const values = y.map((w) => x.map((s) => at(s, w)));
  const grid = {
    type: "heatmap",
    x,
    y,
    z: values.map((row) => row.map((value) => (value ? Math.log(value) : null))),
    text: values.map((row) => row.map(number)),
    texttemplate: "%{text}",
    colorscale: [[0, "#eef3ff"], [1, "#23459a"]],
    showscale: false,
    hoverinfo: "skip",
    xgap: 3,
    ygap: 3,
  };
  const category = { type: "category", showgrid: false };
  return draw(element, [grid], { xaxis: axis("Map width", category), yaxis: axis("Potential width", category) });
}

export function drawCurve(element, points) {
  const traces = [["source", "moved"], ["target", "target"]].map(([side, name]) => {
    const own = points.filter((point) => point.potential_on === side);
    const marker = { color: colour(name), size: 4 };
    return { name: `potential on the ${side}`, x: own.map((p) => p.step), y: own.map((p) => p.objective), mode: "markers", marker };
  });
  return draw(element, traces, { xaxis: axis("Step"), yaxis: axis("Objective"), showlegend: true });
}

export function drawClouds(element, { axes, clouds }, t) {
  const moved = clouds.source.map((column, j) => column.map((x, i) => (1 - t) * x + t * clouds.moved[j][i]));
  const traces = Object.entries({ ...clouds, moved }).map(([name, [x, y]], row) => ({
    name: name === "moved" ? "transported" : name,
    x,
    y: y ?? x.map((_, i) => row + (0.6 * i) / x.length), // One dimension: a strip for each cloud.
    mode: "markers",
    hoverinfo: "skip",
    marker: { color: colour(name), size: 4, opacity: 0.55 },
  }));
  const yaxis = axes.length > 1 ? axis(axes[1]) : { visible: false };
  return draw(element, traces, { xaxis: axis(axes[0]), yaxis });
}
