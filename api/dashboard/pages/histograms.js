// Each column before and after a map, beside the target.

import { h } from "../kit/dom.js";
import { card, muted } from "../kit/widgets.js";
import { number } from "../kit/words.js";

// There can be thousands, and the page is drawn again whenever its slider moves.
const described = new WeakMap();

export function histogramsCard({ histograms }) {
  if (!described.has(histograms)) described.set(histograms, histograms.map(histogram));
  return card(
    "Columns",
    muted("Before (dashed), after (blue), and the target (orange). The bar at each end takes in all values beyond it."),
    h("div.histograms", {}, described.get(histograms)),
  );
}

function histogram({ column, edges, shares }) {
  const [bins, top] = [edges.length - 1, 1.03 * Math.max(...Object.values(shares).flat())];
  const lines = ["target", "source", "moved"].map((name) => {
    const steps = shares[name].map((share, i) => `${i},${1 - share / top} ${i + 1},${1 - share / top}`);
    return h(`polyline.${name}`, { points: `0,1 ${steps.join(" ")} ${bins},1` });
  });
  const picture = h("svg", { viewBox: `0 0 ${bins} 1`, preserveAspectRatio: "none", "aria-hidden": true }, lines);
  const scale = [`≤ ${number(edges[1])}`, number(edges[bins / 2]), `≥ ${number(edges[bins - 1])}`];
  const extremes = h("small", {}, `All: ${number(edges[0])} to ${number(edges[bins])}`);
  return h(
    "figure",
    {},
    h("figcaption", {}, column),
    picture,
    h(
      "small",
      {},
      scale.map((text) => h("span", {}, text)),
    ),
    extremes,
  );
}
