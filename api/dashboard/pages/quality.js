// How good a map is: by column, as a whole, and, folded away, in the terms of the paper.

import { h } from "../kit/dom.js";
import { badge, card, facts, fold, muted, table } from "../kit/widgets.js";
import { count, number, percent, SCALES, spaced } from "../kit/words.js";

const STATUSES = { matches: "matches", differs: "differs", undecided: "too close to call" };

const status = (name) => name && badge(name, STATUSES[name]);

export function columnsCard({ columns: names, quality: { columns, outliers, rows } }) {
  if (!columns)
    return card(
      "Each column against the target",
      muted("This map was stored by an earlier release. Fit it again for a report by column."),
    );
  const row = (column) => [
    [names ? column.name : `Column ${column.name}`, column.tied && h("small", {}, " (equal values cannot be parted)")],
    ...["before", "after"].map((time) =>
      h("span.whole", {}, status(column[`status_${time}`]), " ", number(column[`distance_${time}`])),
    ),
  ];
  const farRow = ({ side, row, column, value }) => [side, number(row), column, number(value)];
  return card(
    "Each column against the target",
    muted(
      `The distance in standard deviations, for ${count(columns.length, "column")}. The furthest come first. `,
      `The distances are from ${count(rows, "row")} that the map did not learn from, so chance adds to both.`,
    ),
    table(
      ["Column", "Before", "After"],
      columns.toSorted((a, b) => b.distance_after - a.distance_after),
      row,
    ),
    outliers?.length > 0 &&
      fold(
        "Extreme values, which the map did not learn from",
        table(["Sample", "Row", "Column", "Value"], outliers, farRow),
      ),
  );
}

export function qualityCard(map) {
  const { quality, keep_shares } = map;
  const distances = [
    ["Nothing done", quality.distance_before],
    ["Shifting the means", quality.baselines.mean_shift],
    ["A linear map", quality.baselines.linear],
    ["Each column on its own", quality.baselines.quantile],
    [h("strong", {}, "This map"), quality.distance_after],
    ["Sampling noise alone", quality.noise],
  ];
  const { classifier_before: before, classifier_after: after } = quality;
  return card(
    "All columns together",
    muted(`Measured on ${count(quality.rows, "row")} that the map did not learn from. Lower is better.`),
    table(["Method", `Distance to the ${keep_shares ? "reweighted " : ""}target`], distances, ([name, value]) => [
      name,
      number(value),
    ]),
    before &&
      after &&
      h(
        "p",
        {},
        `A classifier told the samples apart ${percent(before)} of the time before, and ${percent(after)} after. Guessing gives 50%.`,
      ),
    details(map),
  );
}

function details({ estimator, transform, cofactor, w2_squared, is_gradient, quality, training, diagnostics }) {
  const { scope, direction, inner_gap, outer_gap, beta, bound, error } = diagnostics ?? {};
  const gaps = Object.entries({
    "Inner gap": inner_gap,
    "Outer gap": outer_gap,
    β: beta,
    "Error bound": bound,
    "Measured error": error,
  });
  return fold(
    "Technical details",
    facts({
      Estimator: spaced(estimator),
      Scale: SCALES[transform],
      Cofactor: transform === "asinh" && number(cofactor),
      Distances: "Sliced W₂²",
      "Mean squared move": number(w2_squared),
      "Round trip's error": `${percent(quality.round_trip_error)} of the source's variance`,
    }),
    muted(
      training.reason,
      is_gradient === false && " The map is a chain of steps, and as a whole not exactly a gradient.",
    ),
    diagnostics && [
      table(
        [`Of the ${direction} map`, "Value"],
        gaps.filter(([, value]) => value !== null),
        ([name, value]) => [name, number(value)],
      ),
      muted(scope, error === null && " The outer gap and the bound need a known true map."),
    ],
  );
}
