// The search for source nodes, and what became of the chosen one.

const MOST_MATCHES_LISTED = 200;
const LONGEST_VALUE = 300;

/** Every word must be in the node's name, its op or its fate. */
function matchingStories() {
  const query = inputById("search").value.trim();
  const words = query.toLowerCase().split(/\s+/);
  const matches = [...state.stories.values()].filter((story) => {
    const text = `${story.node} ${story.events[0].op} ${story.fate}`.toLowerCase();
    return words.every((word) => text.includes(word));
  });
  // Weights outnumber layers, and are looked for less.
  const isWeight = (/** @type {Story} */ story) => story.fate === "folded" || /const(ant)?$/i.test(story.events[0].op ?? "");
  const place = (/** @type {Story} */ story) => (story.node === query ? 0 : isWeight(story) ? 2 : 1);
  return matches.sort((a, b) => place(a) - place(b));
}

function drawMatches() {
  const matches = matchingStories();
  const at = matches.findIndex((story) => story.node === state.source);
  const first = at < 0 ? 0 : at - (at % MOST_MATCHES_LISTED);
  const options = matches.slice(first, first + MOST_MATCHES_LISTED).map((story, i) =>
    html(
      "div",
      { role: "option", id: `match-${first + i}`, title: story.node, "aria-selected": first + i === at, click: () => chooseSource(story.node) },
      html("span", { class: "name" }, html("bdi", {}, story.node)),
      badge(story.fate),
    ),
  );
  const list = byId("matches");
  list.replaceChildren(...options);
  if (!matches.length) list.append(note(state.stories.size ? "No node matches." : "There are no named nodes."));
  if (matches.length > options.length) list.append(note(`${formatCount(matches.length - options.length)} more; type to narrow the list.`));
  inputById("search").setAttribute("aria-activedescendant", at < 0 ? "" : `match-${at}`);
  if (at >= 0) reveal(list, options[at - first], "nearest");
}

/** @param {number} distance */
function stepMatch(distance) {
  const matches = matchingStories();
  const next = matches[Math.max(matches.findIndex((story) => story.node === state.source) + distance, 0)];
  if (next) chooseSource(next.node);
}

/** @param {string} name */
function sourceLink(name) {
  return state.stories.has(name) ? link(name, () => chooseSource(name)) : name;
}

/** @param {Story} story */
function describeStory(story) {
  const { fate, pass, into, result } = story;
  const verdict = html("p", { class: "verdict" }, badge(fate));
  if (pass) verdict.append(" by ", link(pass, () => choosePass(story.index ?? 0)));
  if (into && fate !== "removed") verdict.append(fate === "merged" ? " with " : " into ", sourceLink(into));
  if (result) verdict.append(`${pass ? ", ends in" : " as"} ${result.op}`);
  const current = story.events.findLast((event) => event.index <= state.pass);
  const events = story.events.map((event) =>
    html(
      "li",
      { class: event === current ? "chosen" : "" },
      link(`${event.index} ${event.pass}`, () => choosePass(event.index)),
      " ",
      badge(event.event),
      html("p", {}, event.summary),
    ),
  );
  return html("section", {}, html("h3", {}, story.node), verdict, html("ol", { class: "events" }, ...events));
}

/** @param {GraphNode} node @param {GraphFunction} owner */
function describeNode(node, owner) {
  const list = html("dl");
  const add = (/** @type {string} */ name, /** @type {unknown} */ value) => {
    const text = typeof value === "string" ? value : JSON.stringify(value);
    list.append(html("dt", {}, name), html("dd", {}, text.length > LONGEST_VALUE ? `${text.slice(0, LONGEST_VALUE)}…` : text));
  };
  const nodes = new Map(owner.nodes.map((other) => [other.id, other]));
  for (const id of node.inputs) {
    const input = nodes.get(id);
    if (input) add(`takes ${id}`, `${input.results.map(formatTensor).join(" ")}${isConstant(input) ? " constant" : ""}`);
  }
  for (const result of node.results) {
    add("gives", formatTensor(result));
    for (const [name, value] of Object.entries(result.quantization ?? {})) if (value !== null) add(name, value);
  }
  for (const [name, value] of Object.entries(node.attributes)) add(name, value);
  if (node.parent) add("within", `${node.parent} = ${nodes.get(node.parent)?.op}`);
  return html("section", {}, html("h3", {}, `${node.id} = ${node.op}`), list);
}

/** @param {Element[]} more sections to show after the story */
function drawSources(...more) {
  const story = state.stories.get(state.source);
  const detail = byId("detail");
  const focused = [...detail.querySelectorAll("button")].findIndex((button) => button === document.activeElement);
  detail.replaceChildren(...(story ? [describeStory(story)] : []), ...more);
  detail.querySelectorAll("button")[focused]?.focus();
  drawMatches();
}
