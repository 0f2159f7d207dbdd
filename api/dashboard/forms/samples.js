// The controls that go with users' samples in both forms, and their part of a spec.

import { asOptions, controls, fields, typed } from "../kit/controls.js";
import { decimal } from "../kit/numbers.js";
import { OPTIONS, SCALES } from "../kit/words.js";
import { columnNames, columnTicks } from "./columns.js";
import { readingControls } from "./reading.js";

export function sampleControls(found, ...moreFields) {
  const { state, slots, shapes } = found;
  const { text, choice, tick } = controls(state);
  const hasFiles = slots.some(({ file }) => file);
  const matrices = [...new Set(shapes.flatMap((shape) => shape?.matrices ?? []))];
  return [
    columnTicks(found),
    hasFiles && readingControls(state, { lazy: true, matrices }),
    fields(
      hasFiles && columnChoice(found, "weights", "Row weights", "A column that is not moved.", "features"),
      moreFields,
      choice("transform", "Scale", SCALES, { hint: "The map works on it, and answers in your units." }),
      state.transform === "asinh" && text("cofactor", OPTIONS.cofactor, { placeholder: "5" }),
    ),
    tick("standardized", "Weigh columns equally, whatever their units"),
  ];
}

// A choice that the present files do not offer stays in view, so that it cannot act unseen.
export function columnChoice(found, name, label, hint, part) {
  const names = new Set([...columnNames(found, part), found.state[name]].filter(Boolean));
  return controls(found.state).choice(name, label, [["", "None"], ...asOptions([...names])], { hint });
}

export function sampleSpec(state) {
  const cofactor = state.transform === "asinh" ? typed(state, "cofactor", decimal) : null;
  return {
    cost: state.standardized ? "standardized" : "euclidean",
    transform: state.transform,
    cofactor: cofactor ?? undefined,
  };
}

export const nameOr = (state, usual) => (state.name?.trim() || usual)?.slice(0, 200);
