// A document, with its words coloured by topic.

const OPENING = 320;
const DOCUMENTS_AT_ONCE = 6;
const pieceText = (piece) => (typeof piece === "string" ? piece : piece[0]);

// Colours are given afresh in each document, as no palette could tell 200 topics apart.
// `place` tells this card from others of the same document, and `patterns` are those of a search.
function documentCard(place, key, firstTopic, patterns = []) {
  const item = data.documents[key];
  const marked = new Set(item.pieces.filter(Array.isArray).map(([, topic]) => topic));
  const shown = item.topics.filter(([topic], rank) => !rank || !data.quotations || marked.has(topic) || topic === firstTopic);
  shown.sort(([a], [b]) => (b === firstTopic) - (a === firstTopic));
  const colours = new Map(shown.map(([topic], rank) => [topic, data.highlights[rank]]));
  const all = item.pieces.map(pieceText).join("");
  const matches = matchesIn(all, patterns);
  const draw = (from, to) => {
    let end = 0;
    const parts = item.pieces.map((piece) => {
      const start = end;
      end += pieceText(piece).length;
      if (end <= from || start >= to) return null;
      const words = withMatches(all, matches, Math.max(start, from), Math.min(end, to));
      return typeof piece === "string" ? words
        : make("mark", { title: `Topic ${piece[1]}: ${topicTitle(topicsByNumber.get(piece[1]))}`, style: tint(colours.get(piece[1])) }, words);
    });
    return [from > 0 && "… ", parts, to < all.length && " …"];
  };
  const [from, to] = opening(all, matches[0]);
  const text = make("div", { class: "text", dir: "auto" }, all ? draw(from, to) : note("This document is empty."));
  const cut = item.length > data.longest && note(`The report holds the first ${whole(data.longest)} of this document's ${whole(item.length)} characters.`);
  const names = [cut ? `Read the first ${whole(data.longest)} characters` : "Read all of it", "Show less"];
  return make("article", { class: "document" },
    make("div", { class: "note" }, documentCaption(item, patterns)),
    data.quotations && text,
    to - from === all.length ? cut : expandButton(`${place}-${key}`, "read", names, (open) => fill(text, open ? [draw(0, all.length), cut] : draw(from, to))),
    item.deciding !== undefined && make("div", { class: "note deciding" }, "Says most for the prediction: ", make("q", { dir: "auto" }, item.deciding)),
    make("div", { class: "legend" }, shown.map(([topic, share]) =>
      make("a", { class: "chip", href: addressOf({ at: "topics", topic, search: "" }) },
        make("span", { class: "swatch", style: tint(colours.get(topic)) }), topicName(topicsByNumber.get(topic), 2), ` · ${percent(share)}`))));
}

// A stretch of `text`, with the parts that a search matched set apart.
function withMatches(text, matches, from = 0, to = text.length) {
  const parts = [];
  let reached = from;
  for (const match of matches) {
    const [start, end] = [Math.max(match[0], reached), Math.min(match[1], to)];
    if (start >= end) continue;
    parts.push(text.slice(reached, start), make("span", { class: "match" }, text.slice(start, end)));
    reached = end;
  }
  return [parts, text.slice(reached, to)];
}

// The stretch to show before a text is expanded: its start, or what is round the first match.
function opening(text, match = [0, 0]) {
  if (text.length < 1.5 * OPENING) return [0, text.length];
  const between = (place) => {
    const space = text.slice(place, place + 20).search(/\s/);
    // Without a space near, at least not inside a pair of surrogates.
    return Math.min(place + (space < 0 ? Number(text.codePointAt(place - 1) > 0xffff) : space), text.length);
  };
  const from = match[1] > OPENING ? between(Math.max(match[0] - OPENING / 4, 0)) : 0;
  return [from, between(from + OPENING)];
}

function documentCaption(item, patterns) {
  const found = (text) => make("bdi", {}, withMatches(text, matchesIn(text, patterns)));
  const sure = item.sure !== null && ` (${item.sure > 0.99 ? "over 99%" : percent(item.sure)} sure)`;
  return [
    make("strong", {}, found(item.name)),
    item.cells.map((cell) => [" · ", own(cell)]),
    item.label !== null && [` · ${data.target.given} `, found(item.label)],
    item.predicted !== null && [" · predicted ", own(item.predicted), sure],
    item.trained && " · a training document",
  ];
}

function examples(place, keys, firstTopic, most = Infinity) {
  return make("div", { class: "examples" },
    make("h4", {}, "Typical documents"),
    keys.length ? [
      data.quotations && note("A coloured word counts towards the topic of that colour, named below the text."),
      keys.slice(0, most).map((key) => documentCard(place, key, firstTopic)),
    ] : note("None among the documents read."));
}

// A few documents at a time, since thousands would make the page slow.
function documentList(place, keys, firstTopic, patterns) {
  const list = make("div", { class: "documents" });
  const click = () => {
    const n = list.children.length;
    expand(place, n / DOCUMENTS_AT_ONCE);
    Object.assign(list.children[n], { tabIndex: -1 }).focus();
  };
  const button = make("button", { class: "further", click }, "Show more documents");
  expandable(list, place, (more) => {
    const shown = keys.slice(0, (more + 1) * DOCUMENTS_AT_ONCE);
    while (list.children.length > shown.length) list.lastChild.remove();
    list.append(...shown.slice(list.children.length).map((key) => documentCard(place, key, firstTopic, patterns)));
    button.hidden = shown.length === keys.length;
  });
  return [list, button];
}

function startDocuments() {
  searchBox("find", "find", "document-search");
  const topics = leftoversLast(data.topics, (topic) => topic).map((topic) => [topic.number, `${topic.number} ${topic.leftover ? "(left over) " : ""}${topicTitle(topic)}`]);
  const about = menu("about", "about", "document-search", [["", "Any topic"], ...topics], true);
  watch(["find", "about"], () => {
    const topic = state.about ? Number(about.value || NaN) : undefined;
    const terms = typedTerms(state.find ?? "").map(patternOf);
    const patterns = terms.map(({ pattern }) => pattern);
    const keys = findDocuments(patterns, topic);
    fill(byId("document-count"), `${whole(keys.length)} of the ${counted(data.documents.length, "document")} in this file`,
      terms.map(({ term, inPart }) => inPart && [". None has “", own(term), "” as a whole word, so parts of words count"]));
    fill(byId("document-list"), about.selectedIndex < 0 ? missing("topic", state.about)
      : (terms.length > 0 || topic !== undefined) && documentList(`found-${state.about}-${state.find}`, keys, topic, patterns));
  });
}
