// Mounts a pyvis network's nodes and edges, and reports the node that is clicked.
const mounted = new WeakMap();

export default async function ({ data, parentElement, setTriggerValue }) {
  await import(new URL("/assets/vis-network.js", location.origin).href);
  const box = parentElement.querySelector(".graph");
  const colour = getComputedStyle(box).color;
  const background = getComputedStyle(box).getPropertyValue("--st-background-color");
  const options = {
    physics: false,
    layout: { improvedLayout: false },
    nodes: { font: { color: colour, size: 16, strokeWidth: 6, strokeColor: background }, chosen: false },
    edges: { smooth: false, chosen: false },
    interaction: { hover: true, tooltipDelay: 100, dragNodes: false, zoomSpeed: 0.5 },
  };
  if (!mounted.has(box)) {
    const sets = { nodes: new vis.DataSet(), edges: new vis.DataSet() };
    mounted.set(box, { ...sets, network: new vis.Network(box, sets, options) });
  }
  const state = mounted.get(box);
  const places = JSON.stringify(data.nodes.map((node) => [node.x, node.y]));
  state.network.setOptions(options);
  for (const kind of ["edges", "nodes"]) state[kind].clear();
  for (const kind of ["nodes", "edges"]) state[kind].add(data[kind]);
  if (state.places !== places) state.network.fit({ maxZoomLevel: 1.4 });
  state.places = places;
  state.network.off("click");
  state.network.on("click", ({ nodes }) => nodes.length && setTriggerValue("clicked", nodes[0]));
  box.network = state.network;
}
