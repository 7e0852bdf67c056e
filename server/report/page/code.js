// The IR and the side-by-side diff. Rows are made in blocks, as they come near the screen.

const ROWS_A_BLOCK = 40;
const ROW_HEIGHT_GUESS = 40;
const LONGEST_LINE = 900;
const LONGEST_BRIEF_NAME = 30;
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

/** Leaves out what the lines of an op's operands say already, and the middle of long constants. @param {string} text */
function abridge(text) {
  if (inputById("in-full").checked) return text;
  return text
    .replace(/("[^"]*")| : \((?:tensor<(?:[^<>]|<[^<>]*>)*>|![\w.]+|none|, )*\) -> /g, (_, quoted) => quoted ?? " : ")
    .replace(/> : (tensor<[^<>]*>)\} : \1/, ">} : $1")
    .replace(/(dense<\[[^>]{20}[^>,]*,)[^>]{20,}>/g, "$1 …>")
    .replace(/dense_resource<\w{12,}>/g, "dense_resource<…>")
    .replace(/(!quant\.uniform<[^{<>]*\{[^},]*,)[^}]{20,}\}/g, "$1 …}");
}

/** @param {string} location @param {boolean} differs */
function locationToken(location, differs) {
  const name = sourceOf(location);
  const isCut = name.length > LONGEST_BRIEF_NAME && !inputById("in-full").checked;
  const text = isCut ? `loc("…${location.slice(-LONGEST_BRIEF_NAME).replace(/^[^/]*\//, "/")}` : location;
  return html("span", { class: `t-source${differs ? " differs" : ""}`, title: name, click: () => chooseSource(name) }, text);
}

/** Pieces that the other side's line lacks are marked. @param {string} text @param {string} [other] */
function highlight(text, other) {
  const fragment = document.createDocumentFragment();
  const known = new Set(other?.match(TOKEN));
  let done = 0;
  for (const match of text.matchAll(TOKEN)) {
    const kind = TOKEN_KINDS[match.slice(1).findIndex(Boolean)];
    const differs = other !== undefined && !known.has(match[0]);
    const token =
      kind === "source" ? locationToken(match[0], differs) : html("span", { class: `t-${kind}${differs ? " differs" : ""}` }, match[0]);
    fragment.append(text.slice(done, match.index), token);
    done = match.index + match[0].length;
  }
  fragment.append(text.slice(done));
  return fragment;
}

/** What a line defines. @param {Line} line */
function subjectOf(line) {
  return /^\s*(%[^\s,]+|func\.func [^(]*|return)/.exec(line.text)?.[1];
}

/** @param {Line} line @param {Line?} [beside] */
function lineCell(line, beside) {
  const text = abridge(line.text);
  const other = line.kind && beside && subjectOf(beside) === subjectOf(line) ? abridge(beside.text) : undefined;
  const cell = html("div", { class: `text ${line.kind}` });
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
      line ? lineCell(line, row[1 - side]) : html("div", { class: "absent" }),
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
  const places = new Map(added.map((line, place) => [subjectOf(line), place]));
  let next = 0;
  /** @type {Line[]} */
  let unpaired = [];
  const catchUp = (/** @type {number} */ place) => {
    for (let i = 0; i < unpaired.length || next < place; i++)
      rows.push([unpaired[i] ?? null, next < place ? added[next++] : null]);
    unpaired = [];
  };
  for (const line of removed) {
    const place = subjectOf(line) ? (places.get(subjectOf(line)) ?? -1) : -1;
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
