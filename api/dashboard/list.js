// Every experiment, with its progress or its result.

import { get, isActive, post, submit } from "./api.js";
import { badge, fill, h, link, progress, table, title } from "./dom.js";

const PAGE = 25;
const EXAMPLE = {
  name: "Example: five clusters",
  problem: { benchmark: "clusters", dim: 2 },
  sample_sizes: [100, 300, 1000],
};
const results = new Map();

export async function showList(main, page, signal) {
  const offset = PAGE * Number(page);
  const body = h("div.stack");
  const add = h("a.button.primary", { href: "#/new" }, "New experiment");
  main.append(h("div.title", {}, h("h1", {}, "Experiments"), add), body);

  let shown;
  while (!signal.aborted) {
    // Once the list is up, a failed poll only means that the service is restarting.
    const listing = await get(`/experiments?limit=${PAGE}&offset=${offset}`).catch((error) => {
      if (!shown) throw error;
    });
    if (listing && JSON.stringify(listing) !== shown) {
      shown = JSON.stringify(listing);
      fill(body, listing.total ? filled(listing, offset) : empty());
    }
    await new Promise((resolve) => setTimeout(resolve, 1000));
  }
}

function filled({ items, total }, offset) {
  const waiting = items.find((experiment) => experiment.waiting)?.waiting;
  const header = ["Name", "Kind", "Status", "Result", "Submitted", ""];
  return [
    waiting && h("p.notice.bad", {}, waiting),
    h("section.card", {}, table(header, items.map(row))),
    h(
      "div.row",
      {},
      offset > 0 && link(`#/page/${offset / PAGE - 1}`, "← Newer"),
      offset + PAGE < total && link(`#/page/${offset / PAGE + 1}`, "Older →"),
    ),
  ];
}

function row(experiment) {
  const { id, kind, status, created_at } = experiment;
  const cancel = () => post(`/experiments/${id}/cancel`);
  const when = new Date(1000 * created_at);
  return [
    link(`#/experiments/${id}`, title(experiment)),
    kind,
    badge(status),
    isActive(experiment) ? progress(experiment) : result(experiment),
    h("small", {}, when.toLocaleString([], { dateStyle: "medium", timeStyle: "short" })),
    isActive(experiment) && h("button", { onclick: cancel }, "Cancel"),
  ];
}

function result(experiment) {
  if (experiment.status !== "succeeded") return experiment.failure;
  if (!results.has(experiment.id)) {
    const cell = h("span");
    results.set(experiment.id, cell);
    headline(experiment).then((text) => cell.append(text));
  }
  return results.get(experiment.id);
}

async function headline({ id, kind, map_id, progress: { total } }) {
  if (kind === "fit") return (await get(`/maps/${map_id}`)).quality.verdict;
  if (kind === "approximation") return `${total} runs over a grid of widths`;
  if (kind === "correction") {
    const { reference, batches } = await get(`/experiments/${id}/correction`);
    const onto = `onto ${reference.name ?? "the reference"}`;
    return total > 1 ? `${total} batches moved ${onto}` : `Moved ${onto}. ${batches[0].correction.summary}`;
  }
  const { slope } = await get(`/experiments/${id}/rate`);
  return slope === null ? "One sample size, so no slope" : `Slope ${slope.toFixed(2)}`;
}

function empty() {
  return h(
    "section.card.empty",
    {},
    h("h2", {}, "No experiments yet"),
    h("p.muted", {}, "See how a learned map's error falls with the sample size, in under a minute."),
    h("button.primary", { onclick: () => submit(EXAMPLE) }, "Run the example"),
  );
}
