// The rates of several studies, and of each of their solvers, on one plot. The address lists them.

import { checkbox, field } from "../kit/controls.js";
import { live, load, need } from "../kit/data.js";
import { h } from "../kit/dom.js";
import { csvButton } from "../kit/downloads.js";
import { plot } from "../kit/plot.js";
import { card, heading, link, muted, split, table } from "../kit/widgets.js";
import { count, number, range, title, when } from "../kit/words.js";
import { ratesFigure } from "./figures.js";
import { loadRate, solversOf } from "./rate.js";

const isStudy = (experiment) => experiment?.kind === "estimation";

export function comparePage(list = "") {
  const ids = [...new Set(list.split(",").filter(Boolean))];
  const studies = need(load("/experiments?limit=1000")).items.filter(isStudy);
  const answers = ids.map((id) => live(`/experiments/${id}`));
  const chosen = answers.map(({ value }) => value).filter(isStudy);
  const lost = answers.filter(({ value, error }) => error || (value && !isStudy(value))).length;

  function toggle(id, ticked) {
    const next = ticked ? [...ids, id] : ids.filter((each) => each !== id);
    history.replaceState(null, "", `#/compare/${next.join(",")}`);
  }
  const boxes = studies.map((study) =>
    checkbox(title(study), ids.includes(study.id), (ticked) => toggle(study.id, ticked), {
      key: study.id,
      hint: when(study.created_at),
    }),
  );
  const address = (marks) =>
    h("input", { ...marks, readOnly: true, value: location.href, onfocus: ({ target }) => target.select() });
  const picker = card(
    "Studies",
    boxes.length
      ? h("div.ticks.upright", {}, boxes)
      : muted("There is no study of a rate yet. ", link("#/new", "Start one"), "."),
    ids.length > 0 && field("address", "Link to this comparison", address),
  );
  return {
    title: chosen.length ? `Compare: ${chosen.map(title).join(", ")}` : "Compare",
    body: [
      heading("Compare"),
      lost > 0 &&
        h(
          "p.notice.warning",
          {},
          `This link names ${count(lost, "study", "studies")} that cannot be shown: deleted, or not of a rate.`,
        ),
      split(card("Error against sample size", results(linesOf(chosen))), picker),
    ],
  };
}

function linesOf(studies) {
  return studies.flatMap((study, i) => {
    const twin = studies.some((other) => other !== study && title(other) === title(study));
    const name = twin ? `${title(study)} (${i + 1})` : title(study);
    const lines = solversOf(study).map((solver) => ({
      study,
      name: solver ? `${name}: ${solver}` : name,
      rate: loadRate(study, solver),
    }));
    return lines.filter(({ rate }) => rate);
  });
}

function results(lines) {
  if (!lines.length) return muted("Tick the studies to put on the plot.");
  const row = ({ study, name, rate }) => [
    [link(`#/experiments/${study.id}`, name), rate.error_source === "estimated" && h("small", {}, " (estimated)")],
    number(rate.slope),
    range(rate.slope_ci),
  ];
  const points = lines.flatMap(({ name, rate }) =>
    rate.points.map((p) => [name, p.n, p.m, p.error, p.l2_uvp, p.seeds]),
  );
  return [
    plot(ratesFigure, JSON.stringify(lines.map(({ name }) => name)), ...lines.map(({ rate }) => rate)),
    table(["Line", "Slope", "95% interval"], lines, row),
    h(
      "div",
      {},
      csvButton(
        [["line", "n", "m", "error", "l2_uvp", "seeds"], ...points],
        ["comparison of", ...new Set(lines.map(({ study }) => title(study)))],
      ),
    ),
  ];
}
