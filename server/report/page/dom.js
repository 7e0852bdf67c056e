// Elements are built, never parsed from markup, so a model's names are always text.

/** @typedef {Record<string, string | number | boolean | ((event: Event) => void)>} Properties */

/** @param {Element} element @param {Properties} properties @param {(Node | string)[]} children */
function fill(element, properties, children) {
  for (const [name, value] of Object.entries(properties)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else element.setAttribute(name, String(value));
  }
  for (const child of children) element.append(child);
}

/** A function among the properties listens to the event of that name.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag @param {Properties} properties @param {(Node | string)[]} children */
function html(tag, properties = {}, ...children) {
  const element = document.createElement(tag);
  fill(element, properties, children);
  return element;
}

/** @template {keyof SVGElementTagNameMap} Tag
 * @param {Tag} tag @param {Properties} properties @param {(Node | string)[]} children */
function svg(tag, properties = {}, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  fill(element, properties, children);
  return element;
}

/** @param {string} id */
function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/** @param {string} id */
function inputById(id) {
  return /** @type {HTMLInputElement} */ (byId(id));
}

/** @param {string} text */
function note(text) {
  return html("p", { class: "note" }, text);
}

/** @param {string} kind */
function badge(kind) {
  return html("span", { class: `badge ${kind}` }, kind);
}

/** @param {string} text @param {() => void} click */
function link(text, click) {
  return html("button", { type: "button", class: "link", click }, text);
}

/** Scrolls the one pane. scrollIntoView would also move a notebook that holds the report.
 * @param {Element} pane @param {Element} element @param {"nearest" | "center"} where */
function reveal(pane, element, where) {
  const outer = pane.getBoundingClientRect();
  const inner = element.getBoundingClientRect();
  if (where === "center") pane.scrollTop += inner.top - outer.top - outer.height / 3;
  else pane.scrollTop += Math.min(inner.top - outer.top, 0) + Math.max(inner.bottom - outer.bottom, 0);
}

/** @param {number} microseconds */
function formatTime(microseconds) {
  if (microseconds < 1000) return `${microseconds} µs`;
  const [unit, size] = microseconds < 999500 ? ["ms", 1e3] : ["s", 1e6];
  return `${Number((microseconds / size).toPrecision(3))} ${unit}`;
}

/** @param {number} bytes */
function formatBytes(bytes) {
  const units = ["B", "KiB", "MiB", "GiB"];
  const power = Math.min(Math.floor(Math.log2(Math.max(bytes, 1)) / 10), units.length - 1);
  return `${(bytes / 1024 ** power).toFixed(power ? 1 : 0)} ${units[power]}`;
}

/** @param {number} count */
function formatCount(count) {
  return count.toLocaleString("en-US");
}

/** @param {Tensor} tensor */
function formatTensor({ dtype, shape }) {
  if (dtype.startsWith("!") && !shape) return dtype;
  const element = dtype.replace("float", "f").replace("uint", "u").replace(/^int/, "i");
  return `${element}[${shape ? shape.map((size) => (size < 0 ? "?" : size)).join(",") : "*"}]`;
}
