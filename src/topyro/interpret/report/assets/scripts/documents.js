// A document, with its words coloured by topic.

const OPENING = 320;
const DOCUMENTS_AT_ONCE = 6;
const pieceText = (piece) => (typeof piece === "string" ? piece : piece[0]);

// Colours are given afresh in each document, as no palette could tell 200 topics apart.
function documentCard(key, firstTopic) {
  const item = data.documents[key];
  const marked = new Set(item.pieces.filter(Array.isArray).map(([, topic]) => topic));
  const shown = item.topics.filter(([topic], rank) => !rank || !data.quotations || marked.has(topic) || topic === firstTopic);
  shown.sort(([a], [b]) => (b === firstTopic) - (a === firstTopic));
  const colours = new Map(shown.map(([topic], rank) => [topic, data.highlights[rank]]));
  const draw = (piece) => (typeof piece === "string" ? piece
    : make("mark", { title: `Topic ${piece[1]}: ${topicTitle(topicsByNumber.get(piece[1]))}`, style: tint(colours.get(piece[1])) }, piece[0]));
  const start = opening(item.pieces);
  const text = make("div", { class: "text", dir: "auto" }, item.pieces.length ? start.map(draw) : note("This document is empty."));
  const cut = item.length > data.longest && note(`The report holds the first ${whole(data.longest)} of this document's ${whole(item.length)} characters.`);
  const more = item.length > data.longest ? `Read the first ${whole(data.longest)} characters` : "Read all of it";
  const toggle = ({ currentTarget: button }) => {
    const open = button.getAttribute("aria-expanded") === "false";
    fill(text, (open ? item.pieces : start).map(draw), open && cut);
    fill(button, open ? "Show less" : more);
    button.setAttribute("aria-expanded", open);
  };
  return make("article", { class: "document" },
    make("div", { class: "note" }, documentCaption(item)),
    data.quotations && text,
    start === item.pieces ? cut : make("button", { class: "read", "aria-expanded": false, click: toggle }, more),
    item.deciding !== undefined && make("div", { class: "note deciding" }, "Says most for the prediction: ", make("q", { dir: "auto" }, item.deciding)),
    make("div", { class: "legend" }, shown.map(([topic, share]) =>
      make("a", { class: "chip", href: addressOf({ at: "topics", topic, search: "" }) },
        make("span", { class: "swatch", style: tint(colours.get(topic)) }), topicName(topicsByNumber.get(topic), 2), ` · ${percent(share)}`))));
}

// The first pieces of a text, or the very same list if it is short.
function opening(pieces) {
  let length = 0;
  const last = pieces.findIndex((piece) => (length += pieceText(piece).length) > OPENING);
  if (last < 0 || (last === pieces.length - 1 && length < 1.5 * OPENING)) return pieces;
  const piece = pieces[last];
  if (typeof piece !== "string") return [...pieces.slice(0, last + 1), " …"];
  const kept = [...piece].slice(0, OPENING - length + piece.length + 1).join("");
  return [...pieces.slice(0, last), kept.replace(/\s\S{0,20}$/, ""), " …"];
}

function documentCaption(item) {
  const sure = item.sure !== null && ` (${item.sure > 0.99 ? "over 99%" : percent(item.sure)} sure)`;
  return [
    make("strong", {}, own(item.name)),
    item.cells.map((cell) => [" · ", own(cell)]),
    item.label !== null && [` · ${data.wording.given} `, own(item.label)],
    item.predicted !== null && [" · predicted ", own(item.predicted), sure],
    item.trained && " · a training document",
  ];
}

function examples(keys, firstTopic, most = Infinity) {
  return make("div", { class: "examples" },
    make("h4", {}, "Typical documents"),
    keys.length ? [
      data.quotations && note("A coloured word counts towards the topic of that colour, named below the text."),
      keys.slice(0, most).map((key) => documentCard(key, firstTopic)),
    ] : note("None among the documents read."));
}

// A few documents at a time, since thousands would make the page slow.
function documentList(keys, firstTopic) {
  const list = make("div", { class: "documents" });
  const add = () => {
    const cards = keys.slice(list.children.length, list.children.length + DOCUMENTS_AT_ONCE).map((key) => documentCard(key, firstTopic));
    list.append(...cards);
    button.hidden = list.children.length === keys.length;
    return cards[0];
  };
  const click = () => Object.assign(add(), { tabIndex: -1 }).focus();
  const button = make("button", { class: "further", click }, "Show more documents");
  add();
  return [list, button];
}

function startDocuments() {
  searchBox("find", "find", "documents");
  const about = menu("about", "about", "documents", [["", "Any topic"], ...leftoversLast(data.topics, (topic) => topic).map((topic) => [topic.number, `${topic.number} ${topic.leftover ? "(left over) " : ""}${topicTitle(topic)}`])]);
  watch(["find", "about"], () => {
    const topic = about.value === "" ? undefined : Number(about.value);
    const keys = findDocuments(state.find ?? "", topic);
    fill(byId("document-count"), `${whole(keys.length)} of the ${counted(data.documents.length, "document")} in this file`);
    fill(byId("document-list"), (state.find || topic !== undefined) && documentList(keys, topic));
  });
}
