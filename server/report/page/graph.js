// The zoomable graph of one function after the chosen pass.

const MOST_NODES_DRAWN = 3000;
const LONGEST_LABEL = 31;
const TOOLS_HEIGHT = 48;
const SMALLEST_READABLE_ZOOM = 0.55;

const graphSettings = { showsConstants: false, function: "", zoom: 0.9 };
/** @type {GraphView?} */
let graphView = null;

/** @param {GraphNode} node */
function isConstant(node) {
  return !node.inputs.length && "value" in node.attributes;
}

/** A name's end says the most. @param {string} text */
function shorten(text) {
  return text.length > LONGEST_LABEL ? `…${text.slice(1 - LONGEST_LABEL)}` : text;
}

class GraphView {
  /** @param {GraphFunction[]} functions @param {GraphFunction} shown */
  constructor(functions, shown) {
    this.functions = functions;
    this.shown = shown;
    const used = new Set(shown.nodes.flatMap((node) => node.inputs));
    const isIdle = (/** @type {GraphNode} */ node) => node.op === "input" && !node.source && !used.has(node.id);
    this.boxes = orderBoxes(shown.nodes.filter((node) => !isIdle(node) && (graphSettings.showsConstants || !isConstant(node))));
    /** @type {Map<Box, Element>} */
    this.drawn = new Map();
    /** @type {Map<Element, Route>} */
    this.routes = new Map();
    /** @type {Box | undefined} */
    this.chosen = undefined;
    this.camera = { x: 0, y: 0, zoom: graphSettings.zoom };
    this.edgeLayer = svg("g");
    this.world = svg("g", {}, this.edgeLayer);
    const arrow = { id: "arrow", viewBox: "0 0 8 8", refX: 8, refY: 4, markerWidth: 6, markerHeight: 6, orient: "auto" };
    this.canvas = svg(
      "svg",
      { role: "img", "aria-label": `The graph of ${shown.name}` },
      svg("marker", arrow, svg("path", { d: "M0,0 8,4 0,8z" })),
      this.world,
    );
    this.element = html("div", { class: "graph" }, this.canvas, this.tools());
    this.listenToPointer();
  }

  tools() {
    const button = (/** @type {string} */ text, /** @type {string} */ name, /** @type {() => void} */ click) =>
      html("button", { type: "button", title: name, "aria-label": name, click }, text);
    const constants = html("input", { type: "checkbox" });
    constants.checked = graphSettings.showsConstants;
    constants.addEventListener("change", () => this.redraw({ showsConstants: constants.checked }));
    const functions = html("select", { "aria-label": "Function" }, ...this.functions.map(({ name }) => new Option(name, name)));
    functions.value = this.shown.name;
    functions.hidden = this.functions.length < 2;
    functions.addEventListener("change", () => {
      state.source = "";
      this.redraw({ function: functions.value });
    });
    return html(
      "div",
      { class: "tools" },
      button("+", "Zoom in", () => this.zoomBy(1.25)),
      button("−", "Zoom out", () => this.zoomBy(0.8)),
      button("Fit", "Fit the whole graph", () => this.fit()),
      functions,
      html("label", {}, constants, " constants"),
    );
  }

  /** @param {Partial<typeof graphSettings>} settings */
  redraw(settings) {
    Object.assign(graphSettings, settings);
    byId("view").focus();
    refresh();
  }

  listenToPointer() {
    this.canvas.addEventListener("wheel", (event) => {
      event.preventDefault();
      const frame = this.canvas.getBoundingClientRect();
      const pointer = { x: event.clientX - frame.left, y: event.clientY - frame.top };
      if (event.ctrlKey || event.metaKey) this.zoomBy(2 ** (-Math.max(-50, Math.min(event.deltaY, 50)) / 150), pointer);
      else this.moveBy(-event.deltaX, -event.deltaY);
    });
    let last = { x: 0, y: 0 };
    this.canvas.addEventListener("pointerdown", ({ x, y }) => (last = { x, y }));
    this.canvas.addEventListener("pointermove", ({ x, y, buttons }) => {
      if (buttons === 1) this.moveBy(x - last.x, y - last.y);
      last = { x, y };
    });
  }

  /** @param {number} x @param {number} y */
  moveBy(x, y) {
    const { camera } = this;
    camera.x += x;
    camera.y += y;
    this.world.setAttribute("transform", `translate(${camera.x} ${camera.y}) scale(${camera.zoom})`);
  }

  /** @param {number} factor @param {Point} [fixed] the place on the screen that stays */
  zoomBy(factor, fixed = { x: this.element.clientWidth / 2, y: this.element.clientHeight / 2 }) {
    const { camera } = this;
    const zoom = Math.max(0.002, Math.min(camera.zoom * factor, 3));
    const kept = 1 - zoom / camera.zoom;
    camera.zoom = zoom;
    graphSettings.zoom = Math.max(zoom, SMALLEST_READABLE_ZOOM);
    this.moveBy((fixed.x - camera.x) * kept, (fixed.y - camera.y) * kept);
  }

  /** Centres the point, but leaves no more room above the graph than the tools need. @param {Point} point */
  lookAt(point) {
    const { x, y, zoom } = this.camera;
    const height = Math.min(this.element.clientHeight / 2, point.y * zoom + TOOLS_HEIGHT);
    this.moveBy(this.element.clientWidth / 2 - point.x * zoom - x, height - point.y * zoom - y);
  }

  /** Shows the top of the graph, as wide as it is if its text stays readable. @param {Box[]} piece */
  showStart(piece) {
    const places = piece.filter((box) => box.y < this.element.clientHeight).map((box) => box.x);
    const [left, right] = [Math.min(...places), Math.max(...places)];
    const fitting = this.element.clientWidth / (right - left + 1.5 * NODE_WIDTH);
    this.camera.zoom = Math.min(this.camera.zoom, Math.max(fitting, SMALLEST_READABLE_ZOOM));
    this.lookAt({ x: places.length ? (left + right) / 2 : piece[0].x, y: 0 });
  }

  fit() {
    const { x, y, width, height } = this.world.getBBox();
    this.camera.zoom = Math.min(this.element.clientWidth / (width + 40), this.element.clientHeight / (height + 40), 1);
    this.lookAt({ x: x + width / 2, y: y + height / 2 });
  }

  /** @param {Box} box */
  drawBox(box) {
    const { node } = box;
    const kinds = { port: !node.op.includes("."), constant: isConstant(node), inner: node.parent };
    const element = svg(
      "g",
      { class: "node", transform: `translate(${box.x} ${box.y})`, click: () => this.choose(box, true) },
      svg("title", {}, `${node.id} = ${node.op}\n${node.source}`),
      svg("rect", { x: -NODE_WIDTH / 2, y: -NODE_HEIGHT / 2, width: NODE_WIDTH, height: NODE_HEIGHT, rx: 7 }),
      svg("text", { class: "op", y: -10 }, shorten(node.op)),
      svg("text", { class: "shape", y: 4 }, shorten(node.results.slice(0, 3).map(formatTensor).join(" "))),
      svg("text", { y: 18 }, shorten(node.source)),
    );
    for (const [kind, applies] of Object.entries(kinds)) element.classList.toggle(kind, Boolean(applies));
    this.drawn.set(box, this.world.appendChild(element));
  }

  /** @param {Route} route */
  drawRoute(route) {
    const isFar = !route.points.length && route.to.y - route.from.y > 4 * NODE_HEIGHT;
    const path = svg("path", { class: isFar ? "edge far" : "edge", d: pathOf(route) });
    this.routes.set(this.edgeLayer.appendChild(path), route);
  }

  /** @param {Box} box @param {boolean} isByReader whether its source becomes the chosen one */
  choose(box, isByReader) {
    this.chosen = box;
    if (isByReader) state.source = box.node.source;
    for (const [other, element] of this.drawn) {
      element.classList.toggle("chosen", other === box);
      element.classList.toggle("marked", Boolean(box.node.source) && other.node.source === box.node.source);
    }
    for (const [path, { from, to }] of this.routes) path.classList.toggle("chosen", from === box || to === box);
    drawSources(describeNode(box.node, this.shown));
  }

  /** Up and down follow edges; left and right go to the nearest node on that side. @param {string} key */
  walk(key) {
    const from = this.chosen;
    const boxes = [...this.drawn.keys()];
    const side = key === "ArrowLeft" ? -1 : 1;
    const beside = () => boxes.filter((box) => from && Math.sign(Math.round(box.x - from.x)) === side);
    const candidates = !from ? boxes.slice(0, 1) : key === "ArrowUp" ? from.inputs : key === "ArrowDown" ? from.users : beside();
    const distance = (/** @type {Box} */ box) => Math.hypot(box.x - (from?.x ?? 0), 4 * (box.y - (from?.y ?? 0)));
    const [next] = candidates.filter((box) => this.drawn.has(box)).sort((a, b) => distance(a) - distance(b));
    if (!next) return;
    this.choose(next, true);
    this.lookAt(next);
  }

  /** Draws piece by piece, so that the page answers meanwhile. @param {GraphNode | undefined} wanted */
  async draw(wanted) {
    const target = this.boxes.find(({ node }) => node === wanted || (wanted && isConstant(wanted) && node.inputs.includes(wanted.id)));
    const first = Math.max(0, Math.min((target?.order ?? 0) - MOST_NODES_DRAWN / 2, this.boxes.length - MOST_NODES_DRAWN));
    const boxes = this.boxes.slice(first, first + MOST_NODES_DRAWN);
    const notices = [
      hasLayoutLibrary() ? "" : "This smelt was built without its graph layout library, dagre, so the nodes stand in one column.",
      boxes.length === this.boxes.length ? "" : `These are ${formatCount(boxes.length)} of ${formatCount(this.boxes.length)} nodes. Find a source node to see those around it.`,
    ].join(" ").trim();
    if (notices) this.element.append(html("p", { class: "notice" }, notices));
    let top = 0;
    for (const piece of cutIntoPieces(boxes)) {
      placePiece(piece, top, first).forEach((route) => this.drawRoute(route));
      piece.forEach((box) => this.drawBox(box));
      if (top === 0 && !target) this.showStart(piece);
      if (target && piece.includes(target)) {
        this.choose(target, false);
        this.lookAt(target);
      }
      top = Math.max(...piece.map((box) => box.y)) + NODE_HEIGHT / 2 + RANK_GAP;
      await new Promise((resume) => setTimeout(resume));
      if (!this.element.isConnected) return;
    }
  }
}

/** @param {KeyboardEvent} event @returns whether the key was the graph's */
function pressInGraph({ key }) {
  if (!graphView?.element.isConnected) return false;
  if (key.startsWith("Arrow")) graphView.walk(key);
  else if (key === "+" || key === "=") graphView.zoomBy(1.25);
  else if (key === "-") graphView.zoomBy(0.8);
  else if (key === "0") graphView.fit();
  else return false;
  return true;
}

/** @type {ViewLoader} */
async function loadGraph() {
  const graph = await readGraph(state.pass);
  if (!graph?.function) return (pane) => pane.replaceChildren(note("The module has no function."));
  const functions = [{ name: graph.function, nodes: graph.nodes }, ...graph.functions];
  const heir = currentHeir();
  const nodesOfHeir = (/** @type {GraphFunction} */ { nodes }) => nodes.filter((node) => heir && node.source === heir);
  // A SavedModel's entry function only calls the one that does the work.
  const bySize = functions.toSorted((a, b) => b.nodes.length - a.nodes.length);
  const shown =
    bySize.find((candidate) => nodesOfHeir(candidate).length) ??
    functions.find(({ name }) => name === graphSettings.function) ??
    bySize[0];
  const heirs = nodesOfHeir(shown);
  return (pane) => {
    graphView = new GraphView(functions, shown);
    pane.replaceChildren(graphView.element);
    return graphView.draw(heirs.findLast((node) => !isConstant(node)) ?? heirs.at(-1));
  };
}
