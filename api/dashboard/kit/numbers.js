// Reads typed numbers. Blank text is null, and what could be misread is refused.

const GROUPED = /^[1-9]\d{0,2}(,\d{3})+$/;
const FEWEST_ROWS = 20;

function reader(read) {
  return (text) => (text.trim() ? read(text.trim()) : null);
}

function digits(text, example) {
  if (!/^(0|[1-9]\d*)$/.test(text)) throw new Error(`“${text}” cannot be read. Write ${example}.`);
  return Number(text);
}

export const whole = reader((text) => digits(text, "one whole number, such as 3"));

export const decimal = reader((text) => {
  if (!/^(\d+\.?\d*|\.\d+)(e[-+]?\d+)?$/i.test(text))
    throw new Error(`“${text}” cannot be read. Write one number, such as 0.05.`);
  return Number(text);
});

export const widths = reader((text) =>
  text.match(/[^\s,;]+/g)?.map((each) => digits(each, "whole numbers, such as 4, 16, 64")),
);

// Each is N, or N × M for samples of unequal size.
export const sizes = reader((text) => {
  const words = text
    .replace(/\s*[x×]\s*/gi, "×")
    .split(/,?[\s;]+|,$/)
    .filter(Boolean);
  const entry = (each) => (each.includes("×") ? each.split("×").map(size) : size(each));
  return words.flatMap((word) => word.split("×").map(ungrouped).join("×").split(",")).map(entry);
});

function size(text) {
  const rows = digits(text, "whole numbers, such as 100, 300, 1000");
  if (rows < FEWEST_ROWS) throw new Error(`A size of ${rows} is too small. Each needs at least ${FEWEST_ROWS} rows.`);
  return rows;
}

// The commas of a word such as 1,000 part thousands if they cannot part sizes.
function ungrouped(word) {
  if (!GROUPED.test(word)) return word;
  const [parts, joined] = [word.split(","), word.replaceAll(",", "")];
  if (parts.some((part) => part.startsWith("0") || Number(part) < FEWEST_ROWS)) return joined;
  if (parts.length > 2) return word;
  throw new Error(`“${word}” could be one size or two. Write ${joined}, or ${parts.join(", ")} with a space.`);
}
