// The part of dagre that the page uses. It is undefined in a build without the library.
interface DagreGraph {
  setGraph(options: { ranksep: number; nodesep: number; edgesep: number }): DagreGraph;
  setNode(name: string, size: { width: number; height: number }): void;
  setEdge(from: string, to: string, label: object): void;
  node(name: string): Point;
  edge(from: string, to: string): { points: Point[] };
}

declare const dagre: { graphlib: { Graph: new () => DagreGraph }; layout(graph: DagreGraph): void } | undefined;
