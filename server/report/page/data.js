// The job's data, which report.c packs into the page, and what the reader has chosen to look at.

/**
 * @typedef {{index: number, name: string, changed: boolean, failed: boolean, ops: number, microseconds: number}} Pass
 * @typedef {{severity: string, location: string, message: string}} Diagnostic
 * @typedef {{job: string, label: string, status: string, bytes: number, microseconds: number, snapshots: boolean,
 *            options: {name: string, value: string}[], passes: Pass[], diagnostics: Diagnostic[]}} Job
 * @typedef {{index: number, pass: string, event: string, id: string?, op: string?, into: string?,
 *            summary: string}} StoryEvent
 * @typedef {{node: string, fate: string, pass: string?, index: number?, into: string?,
 *            result: {source: string, id: string, op: string}?, events: StoryEvent[]}} Story
 * @typedef {{axis: number?, scales: number[], zero_points: number[]}} Quantization
 * @typedef {{dtype: string, shape: number[]?, quantization?: Quantization}} Tensor
 * @typedef {{id: string, op: string, inputs: string[], types: string[], results: Tensor[], source: string,
 *            attributes: Record<string, unknown>, parent?: string}} GraphNode
 * @typedef {{name: string, nodes: GraphNode[]}} GraphFunction
 * @typedef {{function: string?, nodes: GraphNode[], functions: GraphFunction[],
 *            attributes: Record<string, unknown>}} Graph
 */

const state = {
  /** @type {Job} */
  job: { job: "", label: "", status: "", bytes: 0, microseconds: 0, snapshots: false, options: [], passes: [], diagnostics: [] },
  /** @type {Map<string, Story>} */
  stories: new Map(),
  pass: 0,
  view: "diff",
  source: "",
};

/** @param {string} kind @param {number} index @returns {Promise<string?>} */
async function readPart(kind, index) {
  const digits = document.getElementById(`part-${kind}-${index}`)?.textContent;
  if (!digits) return null;
  const packed = atob(digits);
  const bytes = new Uint8Array(packed.length);
  for (let i = 0; i < packed.length; i++) bytes[i] = packed.charCodeAt(i);
  const unpacker = new DecompressionStream("gzip");
  return new Response(new Response(bytes).body?.pipeThrough(unpacker)).text();
}

/** The last pass up to this one that changed the IR, and so has its text. @param {number} index */
function snapshotOf(index) {
  while (index > 0 && !state.job.passes[index].changed) index--;
  return index;
}

/** @param {number} index @returns {Promise<Graph?>} */
async function readGraph(index) {
  return JSON.parse((await readPart("graph", snapshotOf(index))) ?? "null");
}

/** What stands for the chosen source node after the chosen pass: itself, or what it went into. */
function currentHeir() {
  let story = state.stories.get(state.source);
  for (let steps = 0; story && steps < state.stories.size; steps++) {
    const into = story.events.findLast((event) => event.index <= state.pass)?.into;
    if (!into) return story.node;
    story = state.stories.get(into);
  }
  return state.source;
}
