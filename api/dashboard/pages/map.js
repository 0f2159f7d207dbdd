// One map: which files it maps, how well, and the places to use it and to take it away.

import { moverCard } from "../forms/mover.js";
import { request } from "../kit/api.js";
import { live, load, local, need } from "../kit/data.js";
import { h } from "../kit/dom.js";
import { download, slug } from "../kit/downloads.js";
import { plot } from "../kit/plot.js";
import { action, card, heading, link, muted, split, trouble } from "../kit/widgets.js";
import { benchmarkTitle, count, datasetTitle, title } from "../kit/words.js";
import { cloudsFigure } from "./figures.js";
import { histogramsCard } from "./histograms.js";
import { columnsCard, qualityCard } from "./quality.js";

export function mapPage(id) {
  const map = need(load(`/maps/${id}`));
  const experiment = need(live(`/experiments/${map.experiment_id}`));
  const { problem } = map;
  const samples = problem.benchmark
    ? []
    : [problem.source, problem.target].map((each) => need(load(`/datasets/${each}`)));
  const name = problem.benchmark ? benchmarkTitle(problem) : samples.map(datasetTitle).join(" → ");
  const { value: preview, error } = load(`/maps/${id}/preview`);
  const state = local("map", { t: 1, direction: "forward" });
  const picture = card(
    "Where the rows go",
    trouble(error?.message),
    h("div.tall", {}, preview && plot(cloudsFigure, preview, state.t)),
  );
  return {
    title: `Map: ${name}`,
    body: [
      heading(`Map: ${name}`),
      origin(map, experiment, samples),
      h("p.notice", {}, map.correction?.summary ?? map.quality.verdict),
      split(picture, moverCard(id, state)),
      split(
        h("div.stack", {}, columnsCard(map), preview && histogramsCard(preview)),
        h("div.stack", {}, qualityCard(map), exportCard(id, slug(name))),
      ),
    ],
  };
}

function origin(map, experiment, samples) {
  const [source, target] = samples.map((each) => [
    link(`#/datasets/${each.id}`, datasetTitle(each)),
    ` (${count(each.rows, "row")})`,
  ]);
  const what = source ? ["It moves ", source, " onto ", target] : "It moves the benchmark's source onto its target";
  return muted(
    what,
    `, in ${count(map.dim, "column")}. Its experiment is `,
    link(`#/experiments/${experiment.id}`, title(experiment)),
    ".",
  );
}

function exportCard(id, stem) {
  const save = (name, query) => async () =>
    download(await (await request(`/maps/${id}/export`, { query })).blob(), name);
  const onnx = (direction) =>
    action(`ONNX, ${direction}`, save(`${stem}.${direction}.onnx`, { format: "onnx", direction }));
  return card(
    "Use it in your own code",
    h("div.row", {}, action("Download the map", save(`${stem}.safetensors`)), onnx("forward"), onnx("inverse")),
    muted("The map's file has both directions. This makes a torch module of it:"),
    h("code", {}, `semidual.load("${stem}.safetensors").to_torch()`),
  );
}
