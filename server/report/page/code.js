// The IR and the side-by-side diff. Rows are made in blocks, as they come near the screen.

const ROWS_A_BLOCK = 40;
const ROW_HEIGHT_GUESS = 40;
const LONGEST_LINE = 900;
const TOKEN_KINDS = ["source", "op", "string", "type", "value", "number"];
const TOKEN =
  /(loc\("[^"]*"\))|("[\w.$]+"(?=\()|\b(?:module|func\.func|return)\b)|("[^"]*")|(tensor<(?:[^<>]|<[^<>]*>)*>)|([%@][\w.$#-]+)|(-?\b\d[\w.]*(?:[+-]\d+)?|\b(?:true|false)\b)/g;

/**
 * @typedef {{number: number, text: string, kind: string}} Line
 * @typedef {(Line | null)[]} Row one line for each side; none at all for a gap between hunks
 */

/** MLIR spells all but plain ASCII as \XX. @param {string} name */
function locationOf(name) {
  const spell = (/** @type {number} */ byte) =>
    byte < 32 || byte > 126 || byte === 34 || byte === 92
      ? `\\${byte.toString(16).toUpperCase().padStart(2, "0")}`
      : String.fromCharCode(byte);
  return `loc("${Array.from(new TextEncoder().encode(name), spell).join("")}")`;
}

/** @param {string} location */
function sourceOf(location) {
  const bytes = (location.slice('loc("'.length, -'")'.length).match(/\\..|./g) ?? []).map((piece) =>
    piece.length > 1 ? parseInt(piece.slice(1), 16) : piece.charCodeAt(0),
  );
  return new TextDecoder().decode(Uint8Array.from(bytes));
}

/** Pieces that the other side's line lacks are marked. @param {string} text @param {string} [other] */
function highlight(text, other) {
  const fragment = document.createDocumentFragment();
  const known = new Set(other?.match(TOKEN));
  let done = 0;
  for (const match of text.matchAll(TOKEN)) {
    const kind = TOKEN_KINDS[match.slice(1).findIndex(Boolean)];
    const token = html("span", { class: `t-${kind}${other && !known.has(match[0]) ? " differs" : ""}` }, match[0]);
    if (kind === "source") token.addEventListener("click", () => chooseSource(sourceOf(match[0])));
    fragment.append(text.slice(done, match.index), token);
    done = match.index + match[0].length;
  }
  fragment.append(text.slice(done));
  return fragment;
}

/** @param {Line} line @param {string} [other] */
function lineCell({ text, kind }, other) {
  const cell = html("div", { class: `text ${kind}` });
  const showAll = () => cell.replaceChildren(highlight(text, other));
  if (text.length <= LONGEST_LINE) {
    showAll();
  } else {
    const [start, end] = [text.slice(0, LONGEST_LINE / 2), text.slice(-LONGEST_LINE / 4)];
    const more = link(` … ${formatCount(text.length - start.length - end.length)} more characters … `, showAll);
    cell.append(highlight(start), more, highlight(end));
  }
  return cell;
}

/** @param {Row} row @param {boolean} isMarked */
function rowElement(row, isMarked) {
  if (!row.length) return html("div", { class: "row gap" }, "⋯");
  const element = html("div", { class: isMarked ? "row marked" : "row" });
  row.forEach((line, side) => {
    element.append(
      html("div", { class: `line-number ${line?.kind ?? "absent"}` }, line ? String(line.number) : ""),
      line ? lineCell(line, line.kind && row[1 - side]?.text) : html("div", { class: "absent" }),
    );
  });
  return element;
}

/** @param {HTMLElement} pane @param {Row[]} all @param {string[]} headings one for each side */
function showRows(pane, all, headings) {
  const wanted = inputById("filter").value.toLowerCase();
  const rows = wanted ? all.filter((row) => row.some((line) => line?.text.toLowerCase().includes(wanted))) : all;
  const locations = state.source ? [locationOf(state.source), locationOf(currentHeir())] : [];
  const names = (/** @type {Row} */ row, /** @type {string} */ location) => row.some((line) => line?.text.endsWith(location));

  const code = html("div", { class: headings.length > 1 ? "code sides" : "code" });
  /** @type {Map<Element, Row[]>} */
  const waiting = new Map();
  const draw = (/** @type {Element} */ block) => {
    for (const row of waiting.get(block) ?? [])
      block.append(rowElement(row, locations.some((location) => names(row, location))));
    waiting.delete(block);
    block.removeAttribute("style");
  };
  const observer = new IntersectionObserver(
    (entries) => entries.filter((entry) => entry.isIntersecting).forEach((entry) => draw(entry.target)),
    { root: pane, rootMargin: "800px" },
  );
  for (let first = 0; first < rows.length; first += ROWS_A_BLOCK) {
    const part = rows.slice(first, first + ROWS_A_BLOCK);
    const block = code.appendChild(html("div", { style: `height: ${part.length * ROW_HEIGHT_GUESS}px` }));
    waiting.set(block, part);
    observer.observe(block);
  }
  pane.replaceChildren(html("div", { class: "heading" }, ...headings.map((text) => html("div", {}, text))), code);
  if (!rows.length) {
    pane.append(note("No line contains that."));
    return;
  }
  const marked = locations.map((location) => rows.findLastIndex((row) => names(row, location))).find((at) => at >= 0);
  const block = Math.floor((marked ?? 0) / ROWS_A_BLOCK);
  [...code.children].slice(Math.max(block - 1, 0), block + 2).forEach(draw);
  pane.scrollTop = 0;
  if (marked) reveal(pane, code.children[block].children[marked % ROWS_A_BLOCK], "center");
}

/** Lines that define the same value stand side by side. @param {Line[]} removed @param {Line[]} added @param {Row[]} rows */
function pairLines(removed, added, rows) {
  const valueOf = (/** @type {Line} */ line) => /^\s*(%[^\s,]+|func\.func [^(]*|return)/.exec(line.text)?.[1];
  const places = new Map(added.map((line, place) => [valueOf(line), place]));
  let next = 0;
  /** @type {Line[]} */
  let unpaired = [];
  const catchUp = (/** @type {number} */ place) => {
    for (let i = 0; i < unpaired.length || next < place; i++)
      rows.push([unpaired[i] ?? null, next < place ? added[next++] : null]);
    unpaired = [];
  };
  for (const line of removed) {
    const place = valueOf(line) ? (places.get(valueOf(line)) ?? -1) : -1;
    if (place < next) {
      unpaired.push(line);
    } else {
      catchUp(place);
      rows.push([line, added[next++]]);
    }
  }
  catchUp(added.length);
}

/** @param {string} diff unified, without a file header */
function diffRows(diff) {
  /** @type {Row[]} */
  const rows = [];
  /** @type {Line[]} */
  const removed = [];
  /** @type {Line[]} */
  const added = [];
  let [before, after] = [0, 0];
  for (const line of diff.split("\n")) {
    const text = line.slice(1);
    if (line[0] === "-") removed.push({ number: before++, text, kind: "removed" });
    else if (line[0] === "+") added.push({ number: after++, text, kind: "added" });
    else if (removed.length || added.length) pairLines(removed.splice(0), added.splice(0), rows);
    if (line[0] === " ") rows.push([before++, after++].map((number) => ({ number, text, kind: "" })));
    const hunk = /^@@ -(\d+)\S* \+(\d+)/.exec(line);
    if (hunk) {
      [before, after] = [Number(hunk[1]), Number(hunk[2])];
      if (before > 1) rows.push([]);
    }
  }
  return rows;
}

/** @type {ViewLoader} */
async function loadIr() {
  const { name, failed } = state.job.passes[state.pass];
  const text = await readPart("ir", snapshotOf(state.pass));
  const rows = (text ?? "").trimEnd().split("\n").map((line, i) => [{ number: i + 1, text: line, kind: "" }]);
  return (pane) => showRows(pane, rows, [failed ? `What ${name} was given` : `After ${name}`]);
}

/** @type {ViewLoader} */
async function loadDiff() {
  const { name, failed } = state.job.passes[state.pass];
  if (state.pass === 0 || failed) return loadIr();
  const rows = diffRows((await readPart("diff", state.pass)) ?? "");
  if (!rows.length) return (pane) => pane.replaceChildren(note(`${name} changed nothing.`));
  return (pane) => showRows(pane, rows, [`Before ${name}`, `After ${name}`]);
}
