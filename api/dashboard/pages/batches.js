// A correction: the report on each batch, and the way to the corrected files.

import { returningCard } from "../forms/returning.js";
import { loadResult } from "../kit/data.js";
import { h } from "../kit/dom.js";
import { csv, csvButton } from "../kit/downloads.js";
import { badge, card, link, muted, table } from "../kit/widgets.js";
import { datasetTitle, percent, plain, title } from "../kit/words.js";

const MIXING =
  "Mixing runs from 0, where a classifier always tells the batch from the reference, to 1, where it cannot.";
const VOTE = " “Own label” is the share of rows whose nearest reference rows have their label.";

export function batchesView(experiment) {
  const report = loadResult(experiment, `/experiments/${experiment.id}/correction`);
  if (!report) return null;
  const labelled = report.batches.some(({ labels }) => labels);
  const change = (scores, key, text) =>
    scores && h("span.whole", {}, `${text(scores[`${key}_before`])} → ${text(scores[`${key}_after`])}`);
  const row = (batch) => [
    datasetTitle(batch),
    badge(batch.status),
    h("div.prose", {}, batch.error ? plain(batch.error) : batch.correction?.summary),
    change(batch.correction, "mixing", (value) => value.toFixed(2)),
    ...(labelled ? [change(batch.labels, "vote", percent)] : []),
    batch.map_id && h("span.whole", {}, link(`#/maps/${batch.map_id}`, "Open its map")),
  ];
  return [
    card(
      "Batches",
      h("p", {}, "Reference: ", h("strong", {}, datasetTitle(report.reference))),
      table(["Batch", "Status", "Report", "Mixing", ...(labelled ? ["Own label"] : []), "Map"], report.batches, row),
      muted(MIXING, labelled && VOTE),
      h("div", {}, csvButton(sheet(report), [title(experiment), "report"], "Download the report")),
    ),
    returningCard(experiment, report, () => csv(sheet(report))),
  ];
}

function sheet({ reference, batches }) {
  const header = [
    "batch",
    "reference",
    "status",
    "mixing_before",
    "mixing_after",
    "vote_before",
    "vote_after",
    "report",
  ];
  const rows = batches.map((batch) => {
    const { status, error, correction, labels } = batch;
    const scores = [correction?.mixing_before, correction?.mixing_after, labels?.vote_before, labels?.vote_after];
    return [datasetTitle(batch), datasetTitle(reference), status, ...scores, error ?? correction?.summary];
  });
  return [header, ...rows];
}
