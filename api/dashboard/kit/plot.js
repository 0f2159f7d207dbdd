// A Plotly figure in a view. Plotly is large, so it loads with the first one.

import { ask } from "./data.js";
import { h } from "./dom.js";

const plotly = {};
const shown = new WeakMap();

export const colour = (name) => getComputedStyle(document.body).getPropertyValue(`--${name}`);
// Plotly reads some HTML in its labels.
export const literal = (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;");
export const axis = (text, more) => ({ title: { text: literal(text) }, automargin: true, zeroline: false, ...more });

// `figure(...data)` gives `traces`, a `layout`, and maybe what to do `onpick` of a point.
// It is drawn again only when one of `data` is another object than before.
export function plot(figure, ...data) {
  const { value: ready } = ask(plotly, 1, loadPlotly);
  function ondraw(element) {
    const before = shown.get(element);
    if (!ready || (before?.length === data.length && before.every((each, i) => each === data[i]))) return;
    shown.set(element, data);
    draw(element, figure(...data));
  }
  return h("div.chart", { key: figure.name, ondraw });
}

function loadPlotly() {
  return new Promise((resolve, reject) => {
    const script = Object.assign(document.createElement("script"), { src: "/plotly.min.js", onload: resolve });
    script.onerror = () => {
      script.remove();
      reject({ unreachable: true });
    };
    document.head.append(script);
  });
}

async function draw(element, { traces, layout, onpick }) {
  const look = {
    font: { family: "system-ui, sans-serif", color: colour("ink") },
    margin: { l: 10, r: 10, t: 10, b: 10 },
    legend: { orientation: "h", yref: "container", y: 1, yanchor: "top", itemsizing: "constant" },
    showlegend: true,
    uirevision: true,
  };
  await Plotly.react(element, traces, { ...look, ...layout }, { responsive: true, displayModeBar: false });
  element.removeAllListeners("plotly_click");
  if (onpick) element.on("plotly_click", ({ points }) => onpick(points[0]));
}
