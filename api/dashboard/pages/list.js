// Every experiment, with its progress or its result.

import { isActive, post, submit } from "../kit/api.js";
import { load } from "../kit/data.js";
import { h } from "../kit/dom.js";
import { paged } from "../kit/paging.js";
import { action, badge, heading, link, muted, progress, table, trouble } from "../kit/widgets.js";
import { count, KINDS, plain, title, when } from "../kit/words.js";

const EXAMPLE = {
  name: "Example: five clusters",
  problem: { benchmark: "clusters", dim: 2 },
  sample_sizes: [100, 300, 1000],
};

export function listPage(number) {
  const { items, total, links } = paged("/experiments", "#", number);
  const listing = [
    trouble(items.find(({ waiting }) => waiting)?.waiting),
    h("section.card.listing", {}, table(["Name", "Kind", "Status", "Result", "Submitted", ""], items, row)),
    links,
  ];
  const add = h("a.button.primary", { href: "#/new" }, "New experiment");
  return { title: "Experiments", body: [heading("Experiments", add), total ? listing : welcome()] };
}

function row(experiment) {
  const { id, kind, status, created_at, failure } = experiment;
  const result = () => (status === "succeeded" ? headline(experiment) : failure && plain(failure));
  return [
    link(`#/experiments/${id}`, title(experiment)),
    KINDS[kind],
    badge(status),
    isActive(experiment) ? progress(experiment) : result(),
    h("small", {}, when(created_at)),
    isActive(experiment) && action("Cancel", () => post(`/experiments/${id}/cancel`), { id }),
  ];
}

function headline({ id, kind, map_id, spec, progress: { total } }) {
  if (kind === "fit") return load(`/maps/${map_id}`).value?.quality.verdict;
  if (kind === "approximation") return `${count(total, "run")} over a grid of widths`;
  if (kind === "correction") {
    const report = load(`/experiments/${id}/correction`).value;
    const onto = `onto ${report?.reference.name ?? "the reference"}`;
    return (
      report &&
      (total > 1 ? `${total} batches moved ${onto}` : `Moved ${onto}. ${report.batches[0].correction.summary}`)
    );
  }
  const solvers = Object.keys(spec.solvers ?? {});
  if (solvers.length > 1) return `${solvers.length} solvers compared`;
  const rate = load(`/experiments/${id}/rate`).value;
  return rate && (rate.slope === null ? "One sample size, so no slope" : `Slope ${rate.slope.toFixed(2)}`);
}

function welcome() {
  return h(
    "section.card.empty",
    {},
    h("h2", {}, "No experiments yet"),
    muted("See how a learned map's error falls with the sample size, in under a minute."),
    action("Run the example", () => submit(EXAMPLE), { class: "primary" }),
    muted(
      "With files of your own, ",
      link("#/correct", "correct batches"),
      " or ",
      link("#/new", "learn one map"),
      ".",
    ),
  );
}
