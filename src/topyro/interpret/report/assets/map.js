// The document map.

const mapWidth = widthIn("map-plot", 800);
const MAP = { width: mapWidth, height: Math.min(mapWidth, 540), margin: 22, mostNames: 30 };
const mapPoints = data.places.map(([x, y], key) => ({
  key,
  item: data.documents[key],
  x: MAP.margin + x * (MAP.width - 2 * MAP.margin),
  y: MAP.margin + y * (MAP.height - 2 * MAP.margin),
}));
const labelNames = new Set([...data.classes.map((item) => item.name), ...data.labels]);
const labelColours = new Map([...labelNames].map((name, i) => [name, data.classes[i]?.colour ?? data.palette[i]]));

// Each gives a document's group: its name and its colour.
const labelGroup = (name) => [name ?? "no label", labelColours.get(name) ?? GREY];
const COLOURINGS = {
  ...(data.labels.length && { label: (item) => labelGroup(item.label) }),
  ...(data.classes.length && { prediction: (item) => labelGroup(data.classes[item.prediction[0][0]].name) }),
  "largest topic": ({ topics: [[topic]] }) => [`${topic} ${topicWords(data.topics[topic], 2)}`, data.palette[topic]],
};

function startMap() {
  fill(byId("map-colour"), Object.keys(COLOURINGS).map((name) => make("option", {}, name)));
  byId("map-colour").addEventListener("change", drawMap);
  drawMap();
}

function drawMap() {
  const groups = new Map();
  const radius = (mapPoints.length > 500 ? 3.4 : 5) * Math.sqrt(MAP.width / 800);
  for (const point of mapPoints) {
    const [name, colour] = COLOURINGS[byId("map-colour").value](point.item);
    if (!groups.has(name)) groups.set(name, { name, colour, points: [] });
    groups.get(name).points.push(point);
    point.circle = make("circle", { cx: point.x, cy: point.y, r: radius, fill: colour, click: () => selectPoint(point) },
      make("title", {}, `${documentCaption(point.item)}\n${topicWords(data.topics[point.item.topics[0][0]], 5)}`));
  }
  const bySize = [...groups.values()].sort((a, b) => b.points.length - a.points.length);
  fill(byId("map-plot"), drawing(MAP.width, MAP.height, "Map of the documents",
    mapPoints.map((point) => point.circle), groupNames(bySize)));
  const listed = data.valueOrder ? [...bySize].sort((a, b) => valuePlace(a) - valuePlace(b)) : bySize;
  fill(byId("map-legend"), listed.map((group) =>
    chip(group.colour, shorten(group.name, 40), (event) => highlight(group, event.currentTarget))));
  selectPoint(densest(bySize[0].points));
}

// Groups that are no class come last.
function valuePlace(group) {
  const place = classesInOrder.findIndex((item) => item.name === group.name);
  return place < 0 ? classesInOrder.length : place;
}

function highlight(group, pressed) {
  const on = pressed.getAttribute("aria-pressed") !== "true";
  for (const button of byId("map-legend").children) button.setAttribute("aria-pressed", on && button === pressed);
  const members = new Set(group.points);
  for (const point of mapPoints) point.circle.classList.toggle("dimmed", on && !members.has(point));
  if (on) selectPoint(densest(group.points));
}

function selectPoint(chosen) {
  for (const point of mapPoints) point.circle.classList.toggle("chosen", point === chosen);
  fill(byId("map-document"), documentCard(chosen.key));
}

// A group may lie in several clusters, and its mean in none of them.
function densest(points) {
  const some = points.slice(0, 200);
  const crowding = some.map((a) => some.reduce((sum, b) => sum + 1 / (30 + Math.hypot(a.x - b.x, a.y - b.y)), 0));
  return some[crowding.indexOf(Math.max(...crowding))];
}

// Names on the map itself, largest group first, leaving out any that would cover another.
function groupNames(groups) {
  const placed = [];
  for (const group of groups.slice(0, MAP.mostNames)) {
    const name = shorten(group.name, 26);
    const half = 3.7 * name.length;
    const centre = densest(group.points);
    const [x, y] = [Math.min(Math.max(centre.x, half), MAP.width - half), centre.y - 9];
    const clear = (other) => Math.abs(other.x - x) > other.half + half || Math.abs(other.y - y) > 15;
    if (placed.every(clear)) placed.push({ name, x, y, half });
  }
  return placed.map(({ name, x, y }) => make("text", { x, y, "text-anchor": "middle" }, name));
}
