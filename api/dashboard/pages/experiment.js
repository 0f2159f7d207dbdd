// One experiment, filling in as its runs end.

import { openAgain } from "../forms/again.js";
import { isActive, post, remove } from "../kit/api.js";
import { live, loadResult, need } from "../kit/data.js";
import { h } from "../kit/dom.js";
import { action, badge, heading, progress, trouble } from "../kit/widgets.js";
import { title } from "../kit/words.js";
import { batchesView } from "./batches.js";
import { gridView } from "./grid.js";
import { rateView } from "./rate.js";
import { runsView } from "./runs.js";
import { setupView } from "./setup.js";

const VIEWS = {
  estimation: [rateView, runsView, setupView],
  approximation: [gridView, runsView, setupView],
  fit: [fitView, runsView, setupView],
  correction: [batchesView, setupView],
};

export function experimentPage(id) {
  const experiment = need(live(`/experiments/${id}`));
  const { kind, status, failure, waiting } = experiment;
  const state = isActive(experiment) ? `${Math.floor(100 * experiment.progress.fraction)}%` : status;
  return {
    title: status === "succeeded" ? title(experiment) : `(${state}) ${title(experiment)}`,
    body: [head(experiment), trouble(failure ?? waiting), VIEWS[kind].map((view) => view(experiment))],
  };
}

// What changes as it runs comes before the buttons, which so keep their place under the pointer.
function head(experiment) {
  const { id, kind, status, map_id } = experiment;
  const path = `/experiments/${id}`;
  async function deleteIt() {
    if (!confirm(`Delete “${title(experiment)}”, with its runs and maps? Its datasets stay.`)) return;
    await remove(path);
    location.replace("#/");
  }
  const buttons = [
    map_id && h("a.button.primary", { href: `#/maps/${map_id}` }, "Open the map"),
    kind === "estimation" && h("a.button", { href: `#/compare/${id}` }, "Compare with others"),
    isActive(experiment) && action("Cancel", () => post(`${path}/cancel`)),
    ["failed", "cancelled"].includes(status) && action("Retry", () => post(`${path}/retry`)),
    action(kind === "fit" ? "Fit again" : "Run again", () => openAgain(experiment)),
    action("Delete", deleteIt),
  ];
  return heading(
    title(experiment),
    isActive(experiment) && progress(experiment),
    badge(status),
    h("div.row", {}, buttons),
  );
}

function fitView(experiment) {
  const map = experiment.map_id && loadResult(experiment, `/maps/${experiment.map_id}`);
  return map && h("p.notice", {}, map.quality.verdict);
}
