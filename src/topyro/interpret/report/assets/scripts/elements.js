// The data, and the small parts that every section is built from.

const data = JSON.parse(document.getElementById("data").textContent);
const GREY = "#8b93a1";
const SVG_TAGS = new Set(["svg", "circle", "line", "polyline", "polygon", "text", "title"]);
const topicsByNumber = new Map(data.topics.map((topic) => [topic.number, topic]));
const classesInOrder = data.classOrder.map((number) => data.classes[number]);
const { noun } = data.target;

const byId = (id) => document.getElementById(id);
const whole = (n) => n.toLocaleString("en");
const counted = (n, thing) => `${whole(n)} ${thing}${n === 1 ? "" : "s"}`;
// As the sentences of the summary round them.
const inPoints = (share) => (100 * share).toFixed((share < 0.0995) + (share > 0 && share < 0.00095) + (share > 0 && share < 0.000095));
const percent = (share) => `${inPoints(share)}%`;
const capital = (text) => text[0].toUpperCase() + text.slice(1);
const tint = (colour) => `--colour: ${colour}`;
const classColour = (number) => data.classes[number]?.colour ?? GREY;
const topicColour = (topic) => (topic.leftover ? GREY : data.classes.length ? classColour(topic.owner) : data.palette[0]);
const topicWords = (topic, from, to) => topic.words.relevance.slice(from, to).map(([word]) => word).join(", ");
const topicTitle = (topic, n = 3) => topic.name ?? topicWords(topic, 0, n);
const hasLeftovers = data.topics.some((topic) => topic.leftover);
const leftoversLast = (items, topicOf) => [...items].sort((a, b) => topicOf(a).leftover - topicOf(b).leftover);
// What `show` makes of each item, with `heading` before the first leftover.
const underHeading = (items, topicOf, show, heading) =>
  items.map((item, i) => [topicOf(item).leftover && !(i && topicOf(items[i - 1]).leftover) && heading(), show(item)]);

// It cuts between words, unless that would leave little.
function shorten(text, most) {
  const letters = [...text];
  if (letters.length <= most) return text;
  const space = letters.lastIndexOf(" ", most - 1);
  return `${letters.slice(0, space > most / 3 ? space : most - 1).join("")}…`;
}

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

// The user's text, kept apart so that its direction cannot reorder the words around it.
// Only a word that is too long for any column may be broken.
const breakable = (text) => text.split(/(\S{22,})/).map((part, i) => (i % 2 ? make("span", { class: "long" }, part) : part));
const own = (text) => make("bdi", {}, breakable(text));
const warning = (...text) => make("p", { class: "warning" }, text);
const missing = (thing, name) => warning(`This report has no ${thing} “`, own(shorten(name, 60)), "”. The link may be from another version of it.");
const dot = (colour) => make("span", { class: "dot", style: tint(colour) });
const note = (...text) => make("p", { class: "note" }, text);
const tag = (text, kind = "") => make("span", { class: `tag ${kind}` }, text);
const topicName = (topic, n) => [make("span", { class: "number" }, topic.number), " ", own(topicTitle(topic, n))];
const topicLink = (topic, n) => link({ at: "topics", topic: topic.number, search: "" }, topicName(topic, n));
const classLink = (item) => link({ at: "classes", class: item.name }, own(item.name));
const wordLink = (word) => link({ at: "topics", search: word, topic: "" }, own(word));

function listItem(changes, colour, name, share, details) {
  const attributes = { class: "item", href: addressOf(changes), style: tint(colour), "data-stay": "" };
  return make("a", attributes,
    make("span", { class: "name" }, dot(colour), name),
    make("span", { class: "note" }, percent(share)),
    make("span", { class: "note more" }, details));
}

function markCurrent(list, place) {
  [...list.querySelectorAll(".item")].forEach((item, i) => {
    item.setAttribute("aria-current", i === place);
    // Not scrollIntoView, which would move the page as well as the list.
    if (i === place) list.scrollTop = Math.min(Math.max(list.scrollTop, item.offsetTop + item.offsetHeight - list.clientHeight), item.offsetTop);
  });
}

function stepWithArrows(list) {
  list.addEventListener("keydown", (event) => {
    const items = [...list.querySelectorAll(".item")];
    const place = items.indexOf(event.target);
    const next = items[{ ArrowUp: place - 1, ArrowDown: place + 1, Home: 0, End: items.length - 1 }[event.key]];
    if (!next || event.altKey) return;
    event.preventDefault();
    next.focus();
    follow(next, list);
  });
}

// A menu that stands for one part of the address. The first choice is the default.
// A value that it lacks leaves nothing chosen if `strict`.
function menu(id, key, at, choices, strict = false) {
  const element = byId(id);
  fill(element, choices.map(([value, text]) => make("option", { value }, shorten(text, 60))));
  element.addEventListener("pointerdown", endRun);
  element.addEventListener("change", () => go({ at, [key]: element.value }, element));
  watch([key], () => {
    const place = choices.findIndex(([value]) => String(value) === state[key]);
    element.selectedIndex = strict && state[key] ? place : Math.max(place, 0);
  });
  return element;
}
