// The views that belong to the whole job: its diagnostics, and quantization error by layer.

/** @typedef {{layer: string, op: string, error: number | string, total_error: number | string}} LayerError */

/** @param {string[]} headings @param {Element[]} rows */
function table(headings, rows) {
  const body = html("tbody");
  for (const row of rows) body.append(row);
  return html("table", {}, html("thead", {}, html("tr", {}, ...headings.map((text) => html("th", {}, text)))), body);
}

/** The daemon knows the model's file only as "<model>". @param {string} text */
function withModelName(text) {
  return text.replaceAll("<model>", () => state.job.label || "<model>");
}

/** @type {ViewLoader} */
async function loadRemarks() {
  const rows = state.job.diagnostics.map(({ severity, location, message }) =>
    html(
      "tr",
      {},
      html("td", {}, badge(severity)),
      html("td", {}, sourceLink(withModelName(location))),
      html("td", {}, html("pre", {}, withModelName(message))),
    ),
  );
  return (pane) => pane.replaceChildren(rows.length ? table(["Kind", "Where", "Message"], rows) : note("The compiler had no remarks."));
}

/** @returns {Promise<LayerError[]>} the worst first */
async function readLayerErrors() {
  const pass = state.job.passes.findLast(({ name }) => name === "measure-quantization");
  const errors = pass && (await readGraph(pass.index))?.attributes["smelt.layer_errors"];
  return Array.isArray(errors) ? errors : [];
}

/** @type {ViewLoader} */
async function loadQuantization() {
  const layers = await readLayerErrors();
  if (!layers.length)
    return (pane) => pane.replaceChildren(note("No error by layer was measured. Compile with --quantize and --calibration to see it here."));
  const finite = layers.flatMap((layer) => [layer.error, layer.total_error]).filter((error) => typeof error === "number");
  const most = finite.reduce((a, b) => Math.max(a, b), Number.MIN_VALUE);
  const measure = (/** @type {number | string} */ error, /** @type {string} */ kind) =>
    typeof error === "number"
      ? html("td", { class: `measure ${kind}` }, `${(100 * error).toFixed(2)}%`, html("div", { style: `width: ${(100 * error) / most}%` }))
      : html("td", {}, error);
  const rows = layers.map(({ layer, op, error, total_error: total }) =>
    html("tr", {}, html("td", {}, sourceLink(layer)), html("td", {}, op), measure(error, "own"), measure(total, "total")),
  );
  return (pane) =>
    pane.replaceChildren(
      note("The RMS difference from the float model on the calibration data, relative to the RMS of the float values. --keep-float NODE leaves a layer unquantized."),
      table(["Layer", "Op", "Its own error", "With earlier layers"], rows),
    );
}
