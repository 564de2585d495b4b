// The data, and the small parts that every section is built from.

const data = JSON.parse(document.getElementById("data").textContent);
const GREY = "#8b93a1";
const SVG_TAGS = new Set(["svg", "g", "circle", "rect", "line", "polyline", "text", "title"]);

const byId = (id) => document.getElementById(id);
const percent = (share) => `${(100 * share).toFixed(share < 0.0995 ? 1 : 0)}%`;
const tint = (colour) => `--colour: ${colour}`;
const shorten = (text, most) => (text.length > most ? `${text.slice(0, most - 1)}…` : text);
const classColour = (number) => data.classes[number]?.colour ?? GREY;
const topicColour = (topic) => (data.classes.length ? classColour(topic.owner) : data.palette[topic.number]);
// Classes that are numbers go by value. A class's place is its row in a grid.
const classesInOrder = data.valueOrder?.map((number) => data.classes[number]) ?? data.classes;
const classPlaces = new Map(classesInOrder.map((item, place) => [item.number, place]));
const topicWords = (topic, n) => topic.words.relevance.slice(0, n).map(([word]) => word).join(", ");

// Strings become text nodes, never markup. All that the user wrote reaches the page this way.
function make(tag, attributes = {}, ...children) {
  const element = SVG_TAGS.has(tag)
    ? document.createElementNS("http://www.w3.org/2000/svg", tag)
    : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else if (value !== undefined) element.setAttribute(name, value);
  }
  fill(element, ...children);
  return element;
}

function fill(element, ...children) {
  element.replaceChildren();
  for (const child of children.flat(Infinity)) {
    if (child || child === 0) element.append(child);
  }
}

const dot = () => make("span", { class: "dot" });
const note = (...text) => make("p", { class: "note" }, text);
const topicName = (topic, n) => [make("span", { class: "number" }, topic.number), topicWords(topic, n)];

// A drawing that had to shrink to fit would take its text down with it.
const widthIn = (id, most) => Math.min(most, Math.max(byId(id).clientWidth || most, 260));

function drawing(width, height, description, ...children) {
  const box = { width, height, viewBox: `0 0 ${width} ${height}` };
  return make("svg", { ...box, role: "img", "aria-label": description }, children);
}

function chip(colour, content, click) {
  return make("button", { class: "chip clip", style: tint(colour), click }, dot(), content);
}

// A row has a name, value, colour and figure. It may have a bar `behind` or `under` its own.
function bars(rows) {
  const longest = Math.max(...rows.flatMap((row) => [row.value, row.behind ?? 0, row.under ?? 0]));
  const bar = (kind, value) =>
    value !== undefined && make("span", { class: kind, style: `width: ${(100 * value) / longest}%` });
  return make("div", { class: "bars" }, rows.map((row) =>
    make(row.click ? "button" : "div", { class: "bar", style: tint(row.colour), click: row.click, title: row.title },
      make("span", { class: "clip" }, row.name),
      make("span", { class: "track" }, bar("behind", row.behind), bar("own", row.value), bar("under", row.under)),
      make("span", { class: "note" }, row.figure))));
}

function listItem(number, colour, name, share, details, click) {
  return make("button", { class: "item", style: tint(colour), "data-number": number, click },
    make("span", { class: "clip" }, dot(), name),
    make("span", { class: "note" }, percent(share)),
    make("span", { class: "note clip" }, details));
}

function markCurrent(list, number) {
  for (const item of list.querySelectorAll(".item")) {
    const current = item.dataset.number === String(number);
    item.setAttribute("aria-current", current);
    // Not scrollIntoView, which would move the page as well as the list.
    const lowest = item.offsetTop + item.offsetHeight - list.clientHeight;
    if (current) list.scrollTop = Math.min(Math.max(list.scrollTop, lowest), item.offsetTop);
  }
}

// A grid with a row for each class. A cell has a row (the class's number), column, strength, colour and title.
function classGrid(description, columnNames, cells, width, height) {
  const rowNames = classesInOrder.map((item) => shorten(item.name, 26));
  const room = (names) => 14 + 6.8 * Math.max(...names.map((name) => name.length));
  const [left, top] = [room(rowNames), room(columnNames)];
  const [across, down] = [width * columnNames.length, height * rowNames.length];
  const every = width < 14 ? 5 * Math.ceil(3 / width) : 1;
  return drawing(left + across, top + down, description,
    rowNames.map((name, row) => [
      make("text", { x: left - 8, y: top + (row + 0.5) * height + 4, "text-anchor": "end" }, name),
      make("rect", { class: "ground", x: left, y: top + row * height, width: across - 1, height: height - 1 }),
    ]),
    columnNames.map((name, column) => column % every === 0 &&
      make("text", { transform: `translate(${left + (column + 0.5) * width + 4} ${top - 6}) rotate(-90)` }, name)),
    cells.map((cell) => {
      const [x, y] = [left + cell.column * width, top + classPlaces.get(cell.row) * height];
      const paint = { fill: cell.colour, "fill-opacity": 0.08 + 0.82 * Math.sqrt(cell.strength) };
      return [
        make("rect", { class: "cell", x, y, width: width - 1, height: height - 1, ...paint, click: cell.click },
          make("title", {}, cell.title)),
        cell.text && make("text", { class: "count", x: x + width / 2, y: y + height / 2 + 3, "text-anchor": "middle" }, cell.text),
      ];
    }));
}
