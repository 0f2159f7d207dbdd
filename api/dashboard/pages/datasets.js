// The samples that the service stores: all of them, and each on its own.

import { openBatches, openPair } from "../forms/again.js";
import { remove } from "../kit/api.js";
import { live, load, local, need } from "../kit/data.js";
import { h } from "../kit/dom.js";
import { paged } from "../kit/paging.js";
import { action, button, card, facts, heading, link, muted, table } from "../kit/widgets.js";
import { count, datasetsOf, datasetTitle, number, title, when } from "../kit/words.js";

const USERS_DELAY = 10_000;

export function datasetsPage(page) {
  const { items, total, links } = paged("/datasets", "#/datasets", page);
  const ticked = local("ticked", new Set());
  const chosen = [...ticked].map((id) => items.find((each) => each.id === id)).filter(Boolean);
  function row(dataset) {
    const { id, rows, dim, created_at } = dataset;
    const onchange = ({ target }) => (target.checked ? ticked.add(id) : ticked.delete(id));
    return [
      h("input", { type: "checkbox", checked: ticked.has(id), onchange, "aria-label": datasetTitle(dataset) }),
      link(`#/datasets/${id}`, datasetTitle(dataset)),
      number(rows),
      number(dim),
      users(id, 2),
      h("small", {}, when(created_at)),
    ];
  }
  const buttons = [
    button("Fit a map", () => openPair({ source: chosen[0], target: chosen[1] }), {
      disabled: ![1, 2].includes(chosen.length),
    }),
    button("Correct as batches", () => openBatches(chosen), { disabled: chosen.length < 2 }),
    action("Delete", () => deleteAll(chosen), { disabled: !chosen.length }),
  ];
  const listing = [
    muted("Tick datasets to use or delete them. In a fit, the first that you tick is the source."),
    h("section.card.listing", {}, table(["", "Name", "Rows", "Columns", "Used by", "Stored"], items, row)),
    links,
  ];
  const none = h(
    "section.card.empty",
    {},
    h("h2", {}, "No datasets yet"),
    muted(
      "The files of a ",
      link("#/new", "new experiment"),
      " or a ",
      link("#/correct", "correction"),
      " are kept here.",
    ),
  );
  return {
    title: "Datasets",
    body: [heading("Datasets", total > 0 && h("div.row", {}, buttons)), total ? listing : none],
  };
}

export function datasetPage(id) {
  const dataset = need(live(`/datasets/${id}`));
  const { ignored_columns, ignored_reasons } = dataset;
  const buttons = [
    button("Use as the source", () => openPair({ source: dataset })),
    button("Use as the target", () => openPair({ target: dataset })),
    action("Delete", async () => (await deleteAll([dataset])) && location.replace("#/datasets")),
  ];
  const about = facts({
    "Rows used": number(dataset.rows),
    "Rows dropped": number(dataset.dropped_rows),
    "Rows that repeat another": number(dataset.copies),
    Columns: dataset.columns?.join(", ") ?? `${number(dataset.dim)}, with no titles`,
    "Row weights": dataset.weights,
    "Known labels": dataset.labels,
    Stored: when(dataset.created_at),
    "Used by": users(id, Infinity),
  });
  const leftOut = ignored_columns.map((name) => [name, ignored_reasons?.[name]]);
  return {
    title: `Dataset: ${datasetTitle(dataset)}`,
    body: [
      heading(datasetTitle(dataset), h("div.row", {}, buttons)),
      card("What is stored", about),
      leftOut.length > 0 && card("Columns left out", table(["Column", "Why"], leftOut)),
    ],
  };
}

// Links to the experiments that use a dataset.
function users(id, most) {
  const experiments = load("/experiments?limit=1000", Math.floor(Date.now() / USERS_DELAY)).value?.items;
  const using = experiments?.filter(({ spec }) => datasetsOf(spec.problem).some(([, each]) => each === id));
  if (!using?.length) return using && "Nothing";
  const links = using
    .slice(0, most)
    .map((experiment, i) => [i > 0 && ", ", link(`#/experiments/${experiment.id}`, title(experiment))]);
  return [links, using.length > most && ` and ${using.length - most} more`];
}

// Whether they are gone. One that is in use does not keep the others.
async function deleteAll(datasets) {
  const what = datasets.length > 1 ? count(datasets.length, "dataset") : `“${datasetTitle(datasets[0])}”`;
  if (!confirm(`Delete ${what}? Your own files are not touched.`)) return false;
  const inUse = [];
  for (const dataset of datasets) {
    try {
      await remove(`/datasets/${dataset.id}`);
    } catch (error) {
      if (error.status !== 409) throw error;
      inUse.push(datasetTitle(dataset));
    }
  }
  if (inUse.length) throw new Error(`Not deleted: ${inUse.join(", ")}. First delete the experiments under “Used by”.`);
  return true;
}
