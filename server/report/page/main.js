// Starts the page, keeps its parts in step with the state, and handles the keyboard.

/** Reads what a view needs, and gives the function that shows it.
 * @typedef {() => Promise<(pane: HTMLElement) => void | Promise<void>>} ViewLoader */

/** @type {Record<string, {title: string, load: ViewLoader, needsIr?: boolean, hasLines?: boolean}>} */
const VIEWS = {
  diff: { title: "Diff", load: loadDiff, needsIr: true, hasLines: true },
  ir: { title: "IR", load: loadIr, needsIr: true, hasLines: true },
  graph: { title: "Graph", load: loadGraph, needsIr: true },
  remarks: { title: "Remarks", load: loadRemarks },
  quantization: { title: "Quantization", load: loadQuantization },
};

let latestRefresh = 0;

/** @param {unknown} fault */
function showFault(fault) {
  byId("fault").textContent = String(fault);
  byId("fault").hidden = false;
}

/** A sandboxed frame refuses both the history and storage. @template T @param {() => T} action */
function unlessRefused(action) {
  try {
    return action();
  } catch {
    return undefined;
  }
}

async function drawView() {
  const turn = ++latestRefresh;
  const pane = byId("view");
  const view = VIEWS[state.view];
  pane.setAttribute("aria-busy", "true");
  if (view.needsIr && !document.getElementById("part-ir-0")) {
    const reason = state.job.snapshots ? "The job failed before its model was read." : "The job kept no IR. Compile it without --no-snapshots.";
    pane.replaceChildren(note(reason));
  } else {
    const show = await view.load();
    if (turn === latestRefresh) await show(pane);
  }
  if (turn === latestRefresh) pane.setAttribute("aria-busy", "false");
}

function refresh() {
  const place = new URLSearchParams({ pass: String(state.pass), view: state.view, ...(state.source && { node: state.source }) });
  unlessRefused(() => history.replaceState(null, "", `#${place}`));
  for (const tab of byId("tabs").children) {
    const isChosen = tab.id === `tab-${state.view}`;
    fill(tab, { "aria-selected": isChosen, tabindex: isChosen ? 0 : -1 }, []);
  }
  byId("view").setAttribute("aria-labelledby", `tab-${state.view}`);
  byId("line-tools").hidden = !VIEWS[state.view].hasLines;
  drawPasses();
  drawSources();
  drawView().catch(showFault);
}

/** @param {number} index */
function choosePass(index) {
  state.pass = index;
  if (!VIEWS[state.view].needsIr) state.view = "diff";
  refresh();
}

/** @param {string} name */
function chooseView(name) {
  state.view = name;
  refresh();
}

/** A diff then shows the pass that decided the node's fate. @param {string} name */
function chooseSource(name) {
  const story = state.stories.get(name);
  const isTouched = story?.events.some((event) => event.index === state.pass && event.index > 0);
  state.source = name;
  if (story && state.view === "diff" && !isTouched && document.activeElement !== byId("view"))
    state.pass = story.index ?? story.events.at(-1)?.index ?? 0;
  refresh();
}

function switchTheme() {
  const theme = document.documentElement.dataset.theme === "dark" ? "light" : "dark";
  document.documentElement.dataset.theme = theme;
  unlessRefused(() => localStorage.setItem("smelt-theme", theme));
}

function followTheme() {
  const system = matchMedia("(prefers-color-scheme: dark)");
  const apply = () => {
    const chosen = unlessRefused(() => localStorage.getItem("smelt-theme"));
    document.documentElement.dataset.theme = chosen ?? (system.matches ? "dark" : "light");
  };
  system.addEventListener("change", apply);
  apply();
}

/** @param {number} distance */
function stepTab(distance) {
  const names = Object.keys(VIEWS);
  chooseView(names[(names.indexOf(state.view) + distance + names.length) % names.length]);
  byId(`tab-${state.view}`).focus();
}

/** @typedef {Record<string, (() => void) | undefined>} Keys */

/** @type {Keys} */
const PAGE_KEYS = {
  j: () => stepPass(1),
  k: () => stepPass(-1),
  t: switchTheme,
  f: () => inputById("filter").select(),
  "/": () => inputById("search").select(),
  Escape: () => chooseSource(""),
  ...Object.fromEntries(
    Object.keys(VIEWS).map((name, i) => [
      i + 1,
      () => {
        chooseView(name);
        byId("view").focus();
      },
    ]),
  ),
};

/** By the id of the element that has the focus. @type {Record<string, Keys>} */
const LOCAL_KEYS = {
  passes: {
    ArrowDown: () => stepPass(1),
    ArrowUp: () => stepPass(-1),
    Home: () => stepPass(-Infinity),
    End: () => stepPass(Infinity),
  },
  tabs: { ArrowRight: () => stepTab(1), ArrowLeft: () => stepTab(-1) },
  search: {
    ArrowDown: () => stepMatch(1),
    ArrowUp: () => stepMatch(-1),
    Enter: () => {
      stepMatch(0);
      byId("view").focus();
    },
    Escape: () => byId("view").focus(),
  },
  filter: { Enter: () => byId("view").focus() },
};

/** @param {KeyboardEvent} event */
function press(event) {
  if (event.ctrlKey || event.metaKey || event.altKey || !(event.target instanceof Element)) return;
  const place = event.target.closest("#tabs")?.id ?? event.target.id;
  const isTyping = event.target.matches("input[type=search], select");
  const action = LOCAL_KEYS[place]?.[event.key] ?? (isTyping ? undefined : PAGE_KEYS[event.key]);
  action?.();
  if (action || (!isTyping && pressInGraph(event))) event.preventDefault();
}

function drawHeader() {
  const { job, label, status, options, passes, microseconds, bytes, diagnostics } = state.job;
  const name = label || job.slice(0, 12);
  document.title = `${name} · smelt report`;
  byId("label").textContent = name;
  fill(byId("status"), { class: status === "ok" ? "badge ok" : "badge error" }, [status]);
  const flags = options.map((option) => `--${option.name}${option.value && `=${option.value}`}`);
  byId("options").textContent = byId("options").title = [`job ${job.slice(0, 12)}`, ...flags].join("  ");
  const ended = passes.filter((pass) => !pass.failed);
  const figures = {
    "Passes that changed the IR": `${passes.filter((pass) => pass.changed).length} of ${passes.length}`,
    Ops: ended.length ? `${formatCount(ended[0].ops)} → ${formatCount(ended[ended.length - 1].ops)}` : "none",
    "Compile time": formatTime(microseconds),
    Artifact: status === "ok" ? formatBytes(bytes) : "none",
  };
  for (const [term, figure] of Object.entries(figures))
    byId("figures").append(html("div", {}, html("dt", {}, term), html("dd", {}, figure)));
  const error = diagnostics.find(({ severity }) => severity === "error");
  if (error) showFault(withModelName(`${error.location && `${error.location}: `}${error.message}`));
  for (const [view, { title }] of Object.entries(VIEWS)) {
    const count = view === "remarks" && diagnostics.length ? ` (${diagnostics.length})` : "";
    byId("tabs").append(html("button", { type: "button", role: "tab", id: `tab-${view}`, click: () => chooseView(view) }, title + count));
  }
}

/** Without a place in the address, the page opens on the pass that failed, or else on the final graph. */
function readAddress() {
  const place = new URLSearchParams(location.hash.slice(1));
  const { passes } = state.job;
  const last = passes.findLast((pass) => pass.changed || pass.failed);
  const view = place.get("view") ?? "";
  state.pass = (passes[Number(place.get("pass") ?? NaN)] ?? last)?.index ?? 0;
  state.view = Object.hasOwn(VIEWS, view) ? view : last?.failed ? "ir" : "graph";
  state.source = place.get("node") ?? "";
  refresh();
}

async function start() {
  state.job = JSON.parse((await readPart("job", 0)) ?? "");
  /** @type {Story[]} */
  const stories = JSON.parse((await readPart("nodes", 0)) ?? "[]");
  state.stories = new Map(stories.map((story) => [story.node, story]));
  inputById("all-passes").checked = !state.job.snapshots;
  drawHeader();
  drawChart();
  addEventListener("resize", drawChart);
  addEventListener("keydown", press);
  addEventListener("hashchange", readAddress);
  byId("theme").addEventListener("click", switchTheme);
  byId("all-passes").addEventListener("change", drawPasses);
  byId("search").addEventListener("input", drawMatches);
  byId("in-full").addEventListener("change", refresh);
  byId("filter").addEventListener("input", refresh);
  readAddress();
}

function main() {
  followTheme();
  start().catch((fault) => showFault(`This report cannot be shown: ${fault}. It needs a browser of 2023 or later.`));
}
