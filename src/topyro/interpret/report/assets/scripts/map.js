// The document map.

const mapWidth = widthIn(byId("map-plot"), 700);
const MAP = { width: mapWidth, height: Math.min(mapWidth, 480), margin: 22, mostNames: 30, neighbours: 30 };
const mapPoints = data.places.map(([x, y], key) => ({
  key,
  item: data.documents[key],
  x: MAP.margin + x * (MAP.width - 2 * MAP.margin),
  y: MAP.margin + y * (MAP.height - 2 * MAP.margin),
}));

// Each gives a document's group: its name, its colour and its place in the legend, if fixed.
const shadeGroup = (number) => data.shades[number] ?? { name: `no known ${noun}`, colour: GREY, place: Infinity };
const COLOURINGS = {
  ...(mapPoints.some(({ item }) => item.shades[0] >= 0) && { [noun]: (item) => shadeGroup(item.shades[0]) }),
  ...(mapPoints.some(({ item }) => item.shades[1] >= 0) && { prediction: (item) => shadeGroup(item.shades[1]) }),
  "largest topic": ({ topics: [largest] }) => {
    const topic = topicsByNumber.get(largest?.[0]);
    if (!topic || topic.leftover) return { name: topic ? "left over" : "no topic", colour: GREY, place: 1 };
    return { name: `${topic.number} ${topicTitle(topic, 2)}`, colour: data.palette[topic.number], place: 0 };
  },
};

function startMap() {
  const colouring = menu("map-colour", "colour", "documents", Object.keys(COLOURINGS).map((name) => [name, name]));
  let groups = [];
  const lit = () => groups.find((group) => group.name === state.lit);
  const chosen = () => (state.dot ? mapPoints[Number(state.dot)] : densest((lit() ?? groups[0]).points));
  watch(["colour"], () => (groups = drawMap(COLOURINGS[colouring.value])));
  watch(["colour", "lit", "dot"], () => {
    const [members, point] = [new Set(lit()?.points ?? mapPoints), chosen()];
    for (const button of byId("map-legend").children) button.setAttribute("aria-pressed", button.value === lit()?.name);
    for (const other of mapPoints) other.circle.setAttribute("class", other === point ? "chosen" : members.has(other) ? "" : "dimmed");
    fill(byId("map-document"), point ? documentCard("dot", point.key) : missing("dot", state.dot));
  });
  for (const [id, step] of [["map-previous", -1], ["map-next", 1]]) {
    byId(id).addEventListener("click", () => {
      const route = [...(lit()?.points ?? mapPoints)].sort((a, b) => a.x - b.x);
      go({ at: "documents", dot: route.at((route.indexOf(chosen()) + step) % route.length).key }, "dots");
    });
  }
}

// Returns the groups, largest first.
function drawMap(groupOf) {
  const groups = new Map();
  const radius = (mapPoints.length > 500 ? 3.4 : 5) * Math.sqrt(MAP.width / 800);
  for (const point of mapPoints) {
    const group = groupOf(point.item);
    if (!groups.has(group.name)) groups.set(group.name, { ...group, points: [] });
    groups.get(group.name).points.push(point);
    point.circle = make("circle", { cx: point.x, cy: point.y, r: radius, fill: group.colour, click: () => go({ at: "documents", dot: point.key }) },
      make("title", {}, `${point.item.name}: ${group.name}`));
  }
  const bySize = [...groups.values()].sort((a, b) => b.points.length - a.points.length);
  fill(byId("map-plot"), drawing(MAP.width, MAP.height, "Map of the documents", mapPoints.map((point) => point.circle), groupNames(bySize)));
  fill(byId("map-legend"), [...bySize].sort((a, b) => a.place - b.place || 0).map(({ name, colour }) =>
    make("button", { class: "chip", value: name, click: () => go({ at: "documents", lit: state.lit === name ? "" : name, dot: "" }) }, dot(colour), own(shorten(name, 40)))));
  return bySize;
}

// A group may lie in several clusters, and its mean in none of them.
function densest(points) {
  const some = points.slice(0, 200);
  const crowding = some.map((a) => some.reduce((sum, b) => sum + 1 / (30 + Math.hypot(a.x - b.x, a.y - b.y)), 0));
  return some[crowding.indexOf(Math.max(...crowding))];
}

// Names on the map itself, largest group first, leaving out any that would cover another.
// A name among the dots of other groups would suggest a cluster that is not there.
function groupNames(groups) {
  const placed = [];
  for (const group of groups.filter(({ colour }) => colour !== GREY).slice(0, MAP.mostNames)) {
    const name = shorten(group.name, 26);
    const half = (UNSPACED.test(name) ? 6 : 3.7) * name.length;
    const centre = densest(group.points);
    const distance = (point) => Math.hypot(point.x - centre.x, point.y - centre.y);
    const near = [...mapPoints].sort((a, b) => distance(a) - distance(b)).slice(0, Math.min(MAP.neighbours, group.points.length));
    if (near.filter((point) => group.points.includes(point)).length < (2 * near.length) / 3) continue;
    const [x, y] = [Math.min(Math.max(centre.x, half), MAP.width - half), centre.y - 9];
    const clear = (other) => Math.abs(other.x - x) > other.half + half || Math.abs(other.y - y) > 15;
    if (placed.every(clear)) placed.push({ name, x, y, half });
  }
  return placed.map(({ name, x, y }) => make("text", { x, y, "text-anchor": "middle" }, name));
}
