// Places a graph's nodes. dagre's time grows much faster than the graph, so a large one is cut where few edges
// cross, and the pieces are laid out one at a time, each below the last.

const NODE_WIDTH = 200;
const NODE_HEIGHT = 52;
const RANK_GAP = 26;
const LARGEST_PIECE = 90;

/**
 * @typedef {{x: number, y: number}} Point
 * @typedef {{node: GraphNode, inputs: Box[], users: Box[], order: number, x: number, y: number}} Box
 * @typedef {{from: Box, to: Box, points: Point[]}} Route
 */

function hasLayoutLibrary() {
  return typeof dagre !== "undefined";
}

/** Orders the nodes so that each comes as shortly before its first user as it can. @param {GraphNode[]} nodes */
function orderBoxes(nodes) {
  /** @type {Map<string, Box>} */
  const boxes = new Map(nodes.map((node) => [node.id, { node, inputs: [], users: [], order: -1, x: 0, y: 0 }]));
  const connect = (/** @type {Box | undefined} */ from, /** @type {Box | undefined} */ to) => {
    if (!from || !to || from.users.at(-1) === to) return;
    from.users.push(to);
    to.inputs.push(from);
  };
  for (const box of boxes.values()) {
    for (const id of box.node.inputs) connect(boxes.get(id), box);
    if (box.node.id.includes("#end")) connect(box, boxes.get(box.node.parent ?? ""));
  }
  /** @type {Map<Box, number>} */
  const depths = new Map();
  const depthOf = (/** @type {Box} */ box) => depths.get(box) ?? 0;
  for (const box of boxes.values())
    depths.set(box, box.inputs.reduce((deepest, input) => Math.max(deepest, depthOf(input) + 1), 0));

  /** @type {Box[]} */
  const ordered = [];
  const opened = new Set();
  const stack = [...boxes.values()].filter((box) => !box.users.length).reverse();
  for (let box = stack.pop(); box; box = stack.pop()) {
    if (!opened.has(box)) {
      opened.add(box);
      stack.push(box);
      for (const input of box.inputs.toSorted((a, b) => depthOf(a) - depthOf(b)))
        if (!opened.has(input)) stack.push(input);
    } else if (box.order < 0) {
      box.order = ordered.push(box) - 1;
    }
  }
  return ordered;
}

/** @param {Box[]} boxes consecutive in order */
function cutIntoPieces(boxes) {
  let open = 0;
  const crossings = boxes.map((box) => (open += box.users.length - box.inputs.length));
  const pieces = [];
  for (let first = 0; first < boxes.length; ) {
    let end = Math.min(first + LARGEST_PIECE, boxes.length);
    if (end < boxes.length)
      for (let cut = end - 1; cut > first + LARGEST_PIECE / 3; cut--)
        if (crossings[cut - 1] < crossings[end - 1]) end = cut;
    pieces.push(boxes.slice(first, end));
    first = end;
  }
  return pieces;
}

/** Sets the boxes' centres, and gives the routes of the edges among them. @param {Box[]} piece @returns {Route[]} */
function placeAlone(piece) {
  const members = new Set(piece);
  const edges = piece.flatMap((to) => to.inputs.filter((from) => members.has(from)).map((from) => ({ from, to })));
  if (typeof dagre === "undefined") {
    piece.forEach((box, i) => Object.assign(box, { x: 0, y: NODE_HEIGHT / 2 + i * (NODE_HEIGHT + RANK_GAP) }));
    return edges.map((edge) => ({ ...edge, points: [] }));
  }
  const graph = new dagre.graphlib.Graph().setGraph({ ranksep: RANK_GAP, nodesep: 24, edgesep: 14 });
  for (const box of piece) graph.setNode(`n${box.order}`, { width: NODE_WIDTH, height: NODE_HEIGHT });
  for (const { from, to } of edges) graph.setEdge(`n${from.order}`, `n${to.order}`, {});
  dagre.layout(graph);
  for (const box of piece) ({ x: box.x, y: box.y } = graph.node(`n${box.order}`));
  return edges.map((edge) => ({ ...edge, points: graph.edge(`n${edge.from.order}`, `n${edge.to.order}`).points }));
}

/** Lays a piece out below `top`, and gives the routes of all edges into it. Those from earlier pieces have no points.
 * @param {Box[]} piece @param {number} top @param {number} firstOrder of the first piece @returns {Route[]} */
function placePiece(piece, top, firstOrder) {
  const routes = placeAlone(piece);
  const arrivals = piece.flatMap((to) =>
    to.inputs
      .filter((from) => from.order >= firstOrder && from.order < piece[0].order)
      .map((from) => ({ from, to, points: [] })),
  );
  const [nearest] = arrivals.toSorted((a, b) => b.from.y - b.to.y - (a.from.y - a.to.y));
  const shift = nearest ? nearest.from.x - nearest.to.x : 0;
  for (const point of [...piece, ...routes.flatMap((route) => route.points)]) {
    point.x += shift;
    point.y += top;
  }
  return [...routes, ...arrivals];
}

/** @param {Route} route */
function pathOf({ from, to, points }) {
  const start = { x: from.x, y: from.y + NODE_HEIGHT / 2 };
  const end = { x: to.x, y: to.y - NODE_HEIGHT / 2 };
  if (!points.length) {
    const drop = end.y - start.y;
    const bulge = drop > 2 * RANK_GAP && Math.abs(from.x - to.x) < NODE_WIDTH ? NODE_WIDTH : 0;
    const reach = Math.min(drop / 2, 2 * NODE_HEIGHT);
    return `M${start.x},${start.y} C${start.x + bulge},${start.y + reach} ${end.x + bulge},${end.y - reach} ${end.x},${end.y}`;
  }
  const bends = points.slice(1, -1).map((point, i) => {
    const next = points[i + 2];
    return `Q${point.x},${point.y} ${(point.x + next.x) / 2},${(point.y + next.y) / 2}`;
  });
  return `M${points[0].x},${points[0].y} ${bends.join(" ")} L${points.at(-1)?.x},${points.at(-1)?.y}`;
}
