// The topic browser.

const RANKINGS = {
  relevance: ["Relevant", "Common in this topic, and more so than in the corpus."],
  probability: ["Frequent", "The most common in this topic."],
  frex: ["Exclusive", "Fairly common here, and seldom in any other topic (FREX)."],
};
const TOPIC_ORDERS = {
  share: (a, b) => b.share - a.share,
  number: (a, b) => a.number - b.number,
  coherence: (a, b) => b.coherence - a.coherence,
};
const STATUS_NOTES = {
  shared: "shared: unseen documents show no owner",
  "too few documents": "the class that uses it most has too few documents to test",
  "not tested": "ownership was not tested",
  empty: "empty, so its words mean little",
};
const browsing = { topic: null, ranking: "relevance" };

const folded = (text) => text.normalize("NFKD").replace(/[\u0300-\u036f]/g, "").toLowerCase();
const ownerName = (topic) => data.classes[topic.owner]?.name;
const searchIndex = data.topics.map((topic) => ({
  leading: [...Object.values(topic.words).flat().map(([word]) => word), ownerName(topic) ?? ""].map(folded),
  others: new Set(data.wordTopics[topic.number].map(folded)),
}));

function startTopics() {
  byId("search").addEventListener("input", listTopics);
  byId("topic-order").addEventListener("change", listTopics);
  listTopics();
}

// 2 for the topic's number or a whole word of it, 1 for part of a leading word, and otherwise 0.
function matchQuality(topic, term) {
  const { leading, others } = searchIndex[topic.number];
  if (term === String(topic.number) || leading.includes(term) || others.has(term)) return 2;
  return leading.some((word) => word.includes(term)) ? 1 : 0;
}

function listTopics() {
  const terms = folded(byId("search").value).split(/[\s,]+/).filter(Boolean);
  const quality = data.topics.map((topic) => Math.min(2, ...terms.map((term) => matchQuality(topic, term))));
  const order = TOPIC_ORDERS[byId("topic-order").value];
  const found = data.topics
    .filter((topic) => quality[topic.number])
    .sort((a, b) => quality[b.number] - quality[a.number] || order(a, b));
  fill(byId("topic-count"), `${found.length} of ${data.topics.length}`);
  fill(byId("topic-list"), found.length ? found.map(topicItem) : note("No topic matches."));
  byId("topic-list").scrollTop = 0;
  if (found.length) selectTopic(found[0].number);
}

function topicItem(topic) {
  const furtherWords = topic.words.relevance.slice(3, 9).map(([word]) => word).join(", ");
  const owner = topic.status && make("span", { class: "tag" }, shorten(ownerName(topic) ?? topic.status, 26));
  return listItem(topic.number, topicColour(topic), topicName(topic, 3), topic.share,
    [owner, furtherWords], () => selectTopic(topic.number));
}

function searchFor(text) {
  byId("search").value = text;
  listTopics();
  byId("topics").scrollIntoView();
}

function openTopic(number) {
  searchFor("");
  selectTopic(number);
}

function selectTopic(number) {
  const topic = data.topics[number];
  browsing.topic = topic;
  markCurrent(byId("topic-list"), number);
  const facts = [
    `${percent(topic.share)} of the training words`,
    topic.owner < 0 ? STATUS_NOTES[topic.status] : `belongs to ${ownerName(topic)}, as unseen documents bear out`,
    topic.builtFor !== null && `built for ${topic.builtFor} by T`,
    topic.coherence !== null && `coherence ${topic.coherence.toFixed(2)} (NPMI, from −1 to 1)`,
  ];
  fill(byId("topic-detail"),
    make("h3", { style: tint(topicColour(topic)) }, dot(), `Topic ${number}: ${topicWords(topic, 4)}`),
    make("div", { class: "note" }, facts.filter(Boolean).join(" · ")),
    make("div", { class: "columns" },
      make("div", {}, make("h4", {}, "Words"), rankingSwitch(), make("div", { id: "topic-words" })),
      make("div", {}, data.classes.length > 0 && topicClasses(topic), examples(topic.examples, number))));
  rankWords(browsing.ranking);
  byId("topic-detail").scrollTop = 0;
}

function rankingSwitch() {
  return make("div", { class: "switch" }, Object.entries(RANKINGS).map(([ranking, [name]]) =>
    make("button", { "data-ranking": ranking, click: () => rankWords(ranking) }, name)));
}

function rankWords(ranking) {
  browsing.ranking = ranking;
  for (const button of document.querySelectorAll("[data-ranking]")) {
    button.setAttribute("aria-pressed", button.dataset.ranking === ranking);
  }
  fill(byId("topic-words"),
    note(RANKINGS[ranking][1], " The pale bar is all use of the word, and the figure is this topic's part of that."),
    bars(browsing.topic.words[ranking].map(([word, within, overall]) => ({
      name: word,
      value: within,
      behind: overall,
      colour: topicColour(browsing.topic),
      figure: percent(overall && within / overall),
      click: () => searchFor(word),
    }))));
}

function topicClasses(topic) {
  return make("div", {},
    make("h4", {}, "Classes that use it most"),
    note("The topic's share of each class's training words."),
    bars(topic.classes.slice(0, 8).map(([number, weight]) => ({
      name: data.classes[number].name,
      value: weight,
      colour: classColour(number),
      figure: percent(weight),
      click: () => openClass(number),
    }))));
}
