// A document, with its words coloured by topic.

const EXAMPLE_CHARACTERS = 400;

// Colours are given afresh in each document, as no palette could tell 200 topics apart.
function documentCard(key, firstTopic, mostCharacters = Infinity) {
  const item = data.documents[key];
  const shown = item.topics.filter(([topic, share], rank) => !rank || share >= 0.03 || topic === firstTopic);
  shown.sort(([a], [b]) => (b === firstTopic) - (a === firstTopic));
  const colours = new Map(shown.map(([topic], rank) => [topic, data.highlights[rank]]));
  const piece = (part) => {
    if (typeof part === "string") return part;
    const [word, topic] = part;
    const title = `Topic ${topic}: ${topicWords(data.topics[topic], 4)}`;
    return colours.has(topic)
      ? make("mark", { title, style: tint(colours.get(topic)) }, word)
      : make("span", { title }, word);
  };
  return make("article", { class: "document" },
    make("div", { class: "note" }, documentCaption(item)),
    make("div", { class: "legend" }, shown.map(([topic, share]) =>
      chip(colours.get(topic), [topicName(data.topics[topic], 2), ` · ${percent(share)}`], () => openTopic(topic)))),
    make("div", { class: "text", dir: "auto" }, item.pieces.length ? opening(item.pieces.map(piece), mostCharacters) : note("This document is empty.")));
}

// The first pieces of a text, and a button that adds the rest.
function opening(pieces, mostCharacters) {
  let length = 0;
  const end = pieces.findIndex((piece) => (length += (piece.textContent ?? piece).length) > mostCharacters) + 1;
  if (end === 0 || end === pieces.length) return pieces;
  const click = (event) => event.currentTarget.replaceWith(...pieces.slice(end));
  return [pieces.slice(0, end), make("button", { class: "more", click }, "… show more")];
}

function documentCaption(item) {
  return [
    item.name,
    ...(item.label === null ? [] : [`labelled ${item.label}`]),
    ...item.prediction.map(([number, sure]) => `predicted ${data.classes[number].name} (${sure > 0.99 ? "over 99%" : percent(sure)})`),
  ].join(" · ");
}

function examples(keys, firstTopic) {
  return [
    make("h4", {}, "Typical documents"),
    keys.length ? keys.map((key) => documentCard(key, firstTopic, EXAMPLE_CHARACTERS)) : note("None among the documents read."),
  ];
}
