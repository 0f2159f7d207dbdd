// Views describe the page with `h`, and `patch` brings the real elements in line with that. They
// are updated in place, so focus, scrolling and clicks survive. Nothing is ever parsed as markup,
// so users' text stays text.

const SVG = new Set(["svg", "polyline"]);
const ATTRIBUTES = /-|^(class|for|list|role)$/;
const described = new WeakMap();
let draw, scheduled;

// `tag` may end in classes, as "p.notice". Items of a list that can change need a `key`.
// `ondraw` is called with the element after every patch.
export function h(tag, properties = {}, ...children) {
  const [name, ...classes] = tag.split(".");
  const { key, ...rest } = properties;
  return { name, key, properties: { class: classes.join(" ") || undefined, ...rest }, children };
}

export function drawWith(callback) {
  draw = callback;
  redraw();
}

export function redraw() {
  scheduled ??= Promise.resolve().then(() => {
    scheduled = undefined;
    draw();
  });
}

export function patch(parent, children) {
  const wanted = new Map(flatten(children, ""));
  const existing = new Map();
  for (const node of [...parent.childNodes]) {
    const identity = described.get(node)?.identity;
    if (wanted.has(identity)) existing.set(identity, node);
    else node.remove();
  }
  let next = parent.firstChild;
  for (const [identity, child] of wanted) {
    const node = existing.get(identity) ?? create(child);
    if (node === next) next = node.nextSibling;
    else parent.insertBefore(node, next);
    update(node, child, identity);
  }
}

// A child without a key is known by its place, which those that are absent keep for it.
function flatten(child, place) {
  if (Array.isArray(child)) return child.flatMap((each, i) => flatten(each, `${place}/${each?.key ?? i}`));
  if (!child && child !== 0) return [];
  return [[`${place} ${child.name}`, child]];
}

function create({ name }) {
  if (!name) return new Text();
  return SVG.has(name) ? document.createElementNS("http://www.w3.org/2000/svg", name) : document.createElement(name);
}

function update(node, child, identity) {
  const before = described.get(node)?.properties ?? {};
  const { name, properties, children } = child;
  described.set(node, { identity, properties });
  if (!name) {
    if (node.data !== String(child)) node.data = child;
    return;
  }
  for (const key of Object.keys({ ...before, ...properties })) {
    if (properties[key] !== before[key]) assign(node, key, properties[key]);
  }
  if (properties.ondraw) properties.ondraw(node);
  else patch(node, children);
}

function assign(element, key, value) {
  if (key.startsWith("on")) {
    element[key] = value && ((event) => handle(value, event));
  } else if (element instanceof SVGElement || ATTRIBUTES.test(key) || value === undefined) {
    if (value === undefined) element.removeAttribute(key);
    else element.setAttribute(key, value);
  } else if (element[key] !== value) {
    element[key] = value;
  }
}

async function handle(handler, event) {
  try {
    const work = handler(event);
    redraw();
    await work;
  } finally {
    redraw();
  }
}
