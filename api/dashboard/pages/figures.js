// What the plots show.

import { axis, colour, literal } from "../kit/plot.js";
import { number, spaced } from "../kit/words.js";

const BASELINES = {
  constant: "#8793a6",
  mean_shift: "#a56bd1",
  linear: "#e8833a",
  quantile: "#c2457a",
  entropic: "#1d9a78",
};
const SERIES = ["#2f5fd0", "#e8833a", "#1d9a78", "#c2457a", "#a56bd1", "#8a6d1b", "#1b9fc4", "#5b677a"];
const MARGIN = 0.15; // Decades of error, above and below the data.

const sizesOf = (rate, points = rate.points) => points.map((point) => point[rate.axis]);

function seedsOf(rate, color) {
  const x = rate.points.flatMap((point) => point.errors.map(() => point[rate.axis]));
  return {
    x,
    y: rate.points.flatMap((point) => point.errors),
    mode: "markers",
    marker: { color, size: 7, opacity: 0.65 },
  };
}

// The errors alone set the range: from few seeds, the band can be many decades wide.
function logAxes(rates, traces) {
  const logs = traces
    .flatMap((trace) => trace.y)
    .filter((error) => error > 0)
    .map(Math.log10);
  const range = logs.length ? [Math.min(...logs) - MARGIN, Math.max(...logs) + MARGIN] : undefined;
  const decades = range ? range[1] - range[0] : 0;
  const dtick = decades > 4 ? Math.ceil(decades / 10) : decades > 0.9 ? "D2" : undefined; // D2 is 1, 2, 5, 10, …
  const names = new Set(rates.map((rate) => (rate.axis === "n" ? "Source samples, N" : "Target samples, M")));
  return {
    xaxis: axis([...names].join(" or "), {
      type: "log",
      tickvals: [...new Set(rates.flatMap((rate) => sizesOf(rate)))],
    }),
    yaxis: axis("Mean squared error", { type: "log", range, dtick, tickformat: "~g", minorloglabels: "complete" }),
  };
}

export function rateFigure(rate) {
  const baselines = Object.entries(rate.baselines).map(([name, line]) => ({
    name: spaced(name),
    x: sizesOf(rate, line),
    y: line.map((point) => point.error),
    mode: line.length > 1 ? "lines" : "markers",
    line: { color: BASELINES[name], width: 1.5 },
  }));
  const seeds = { name: "seeds", ...seedsOf(rate, colour("moved")) };
  const fit = rate.slope === null ? [] : fitted(rate);
  return { traces: [...baselines, ...fit, seeds], layout: logAxes([rate], [...baselines, seeds]) };
}

function fitted(rate) {
  const { band, slope, intercept } = rate;
  const x = [Math.min(...sizesOf(rate)), Math.max(...sizesOf(rate))];
  const y = x.map((n) => 10 ** intercept * n ** slope);
  const outline = [...band.map(([n, low]) => [n, low]), ...band.map(([n, , high]) => [n, high]).reverse()];
  const theory = x.map((n) => y[0] * (n / x[0]) ** rate.theoretical_slope);
  return [
    {
      name: "95% band",
      x: outline.map((p) => p[0]),
      y: outline.map((p) => p[1]),
      mode: "none",
      fill: "toself",
      fillcolor: "#2f5fd022",
    },
    { name: "slope −0.5", x, y: theory, mode: "lines", line: { color: colour("ink"), dash: "dot", width: 1.5 } },
    { name: `fit, slope ${slope.toFixed(2)}`, x, y, mode: "lines", line: { color: colour("moved"), width: 2.5 } },
  ];
}

// `names` is a JSON list with a name for each rate.
export function ratesFigure(names, ...rates) {
  const traces = rates.flatMap((rate, i) => {
    const color = SERIES[i % SERIES.length];
    const shared = { name: literal(JSON.parse(names)[i]), legendgroup: String(i) };
    const means = {
      x: sizesOf(rate),
      y: rate.points.map((point) => point.error),
      mode: "lines",
      line: { color, width: 2.5 },
    };
    return [
      { ...shared, ...means },
      { ...shared, ...seedsOf(rate, color), showlegend: false },
    ];
  });
  return { traces, layout: logAxes(rates, traces) };
}

export function gridFigure(cells) {
  const widths = (key) => [...new Set(cells.map((cell) => cell[key]))].sort((a, b) => a - b);
  const [x, y] = [widths("map_width"), widths("potential_width")];
  const at = (s, w) => cells.find((cell) => cell.map_width === Number(s) && cell.potential_width === Number(w));
  const values = y.map((w) => x.map((s) => at(s, w)?.l2_uvp));
  const grid = {
    type: "heatmap",
    x,
    y,
    z: values.map((row) => row.map((value) => (value ? Math.log(value) : null))),
    text: values.map((row) => row.map(number)),
    texttemplate: "%{text}",
    hovertemplate: "Open its map<extra></extra>",
    hoverongaps: false,
    colorscale: [
      [0, "#eef3ff"],
      [1, "#23459a"],
    ],
    showscale: false,
    xgap: 3,
    ygap: 3,
  };
  const category = { type: "category", showgrid: false, fixedrange: true };
  return {
    traces: [grid],
    layout: { xaxis: axis("Map width", category), yaxis: axis("Potential width", category) },
    onpick: (point) => (location.hash = `#/maps/${at(point.x, point.y).map_ids[0]}`),
  };
}

export function curveFigure(points) {
  const traces = [
    ["source", "moved"],
    ["target", "target"],
  ].map(([side, name]) => {
    const own = points.filter((point) => point.potential_on === side);
    const marker = { color: colour(name), size: 4 };
    return {
      name: `potential on the ${side}`,
      x: own.map((p) => p.step),
      y: own.map((p) => p.objective),
      mode: "markers",
      marker,
    };
  });
  return { traces, layout: { xaxis: axis("Step"), yaxis: axis("Objective") } };
}

export function cloudsFigure({ axes, clouds }, t) {
  const moved = clouds.source.map((column, j) => column.map((x, i) => (1 - t) * x + t * clouds.moved[j][i]));
  const traces = Object.entries({ ...clouds, moved }).map(([name, [x, y]], row) => ({
    name: name === "moved" ? "transported" : name,
    x,
    y: y ?? x.map((_, i) => row + (0.6 * i) / x.length), // One dimension: a strip for each cloud.
    mode: "markers",
    hoverinfo: "skip",
    marker: { color: colour(name), size: 4, opacity: 0.55 },
  }));
  return { traces, layout: { xaxis: axis(axes[0]), yaxis: axes.length > 1 ? axis(axes[1]) : { visible: false } } };
}
