// How a file is read. These controls are the remedies that the service's messages name.

import { asOptions, controls, fields } from "../kit/controls.js";
import { OPTIONS } from "../kit/words.js";

const HEADERS = { "": "Work it out", true: "Has the column titles", false: "Is data" };

// A form reads its files again after each change, so it is `lazy`.
export function readingControls(state, { lazy, matrices = [] } = {}) {
  const { text, choice, tick } = controls(state);
  return [
    fields(
      choice("header", OPTIONS.header, HEADERS),
      text("columns", OPTIONS.columns, { lazy, hint: "Such as a, b or 1, 2." }),
      text("matrix", OPTIONS.matrix, {
        lazy,
        placeholder: "X",
        suggestions: matrices,
        hint: "An h5ad layer or obsm key.",
      }),
    ),
    tick("drop_bad_rows", OPTIONS.drop_bad_rows),
  ];
}

// A slot holds one `file`. The `state` has what all files on the page share.
export function readingQuery({ header, columns, matrix, drop_bad_rows }, { sheet }) {
  return { header, columns: columns?.trim(), matrix: matrix?.trim(), drop_bad_rows, sheet };
}

export function sheetChoice(slot) {
  const options = [["", "Choose…"], ...asOptions(slot.sheets ?? [])];
  return slot.sheets?.length > 1 && controls(slot, slot.id).choice("sheet", OPTIONS.sheet, options);
}

// A workbook with several tables is refused with a list of them, as Python writes one.
export function noteSheets(slot, { message }) {
  const list = message.match(/\[(.*)\].*`sheet`/)?.[1];
  const character = (escape) => String.fromCodePoint(parseInt(escape.slice(2), 16));
  const unescaped = (name) => name.replace(/\\(x..|u....)/g, character).replaceAll("\\'", "'");
  if (list) slot.sheets = list.match(/'(\\.|[^'])*'|"[^"]*"/g).map((name) => unescaped(name.slice(1, -1)));
}
