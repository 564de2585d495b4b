// The topic browser.

const RANKINGS = {
  relevance: ["Telling", "Common in this topic, and more so than in the documents as a whole."],
  probability: ["Frequent", "The most common in this topic."],
  frex: ["Exclusive", "Fairly common here, and seldom in any other topic."],
};
const TOPIC_ORDERS = [
  ["share", "Largest first", (a, b) => b.share - a.share],
  ["number", "By number", (a, b) => a.number - b.number],
  ["coherence", "Most coherent first", (a, b) => b.coherence - a.coherence],
];
const STATUS_NOTES = {
  shared: `It is shared: documents that the model had not seen show that no ${noun} has twice as much of it as any other.`,
  unproven: `Its owner is unproven: documents that the model had not seen show neither that a ${noun} has it to itself, nor that none does.`,
  "too few documents": `The ${noun} that uses it most has too few documents to tell whether it owns the topic.`,
  "not tested": `Whether a ${noun} owns it was not tested.`,
  empty: "It is next to empty, so its words mean little.",
};

const ownerText = (topic) => data.classes[topic.owner]?.name ?? topic.status;
const ownerTag = (topic) => topic.status && (topic.owner < 0 ? tag(topic.status) : tag(own(shorten(ownerText(topic), 40)), "owned"));
const topicNamed = (text) => data.topics.find((topic) => topic.parts.some((part) => String(part) === text));
const ranking = () => (Object.hasOwn(RANKINGS, state.words ?? "") ? state.words : "relevance");

function startTopics() {
  const list = byId("topic-list");
  const order = menu("topic-order", "order", "topics", TOPIC_ORDERS);
  let listed = [];
  searchBox("search", "search", "topics", { topic: "" });
  stepWithArrows(list);
  watch(["search", "order"], () => {
    const searching = termsOf(state.search ?? "").length > 0;
    const sorted = searching ? findTopics(state.search) : [...data.topics].sort(TOPIC_ORDERS[order.selectedIndex][2]).map((topic) => ({ topic }));
    const found = leftoversLast(sorted, ({ topic }) => topic);
    const items = underHeading(found, ({ topic }) => topic, topicItem, () => make("h4", { class: "leftovers" }, data.leftoverHeading));
    listed = found.map(({ topic }) => topic);
    order.hidden = searching;
    fill(byId("topic-count"), `${found.length} of ${data.topics.length}`, searching && ", best match first");
    fill(list, found.length ? items : note("No topic matches. Try part of a word, or search the documents below."));
    list.scrollTop = 0;
  });
  const current = () => (state.topic ? topicNamed(state.topic) : listed[0]);
  watch(["search", "order", "topic"], () => {
    markCurrent(list, listed.indexOf(current()));
    fill(byId("topic-detail"), current() ? topicDetail(current()) : state.topic && missing("topic", state.topic));
  });
  watch(["words"], () => {
    const words = byId("topic-detail").querySelector(".words");
    for (const button of words?.querySelectorAll("[data-ranking]") ?? []) button.setAttribute("aria-pressed", button.dataset.ranking === ranking());
    words?.querySelector(".table").replaceWith(wordsTable(current()));
  });
  fill(byId("topic-table"), allTopics());
}

function topicItem({ topic, hit }) {
  const gist = topic.passage ? make("q", { dir: "auto" }, shorten(topic.passage, 80)) : own(topicWords(topic, topic.name === null ? 3 : 0, 8));
  const details = hit?.word ? ["“", own(hit.word), `” is ${percent(hit.weight)} of its words`] : gist;
  return listItem({ at: "topics", topic: topic.number }, topicColour(topic), topicName(topic), topic.share, [ownerTag(topic), " ", details]);
}

function allTopics() {
  const rows = [...data.topics].sort(TOPIC_ORDERS[0][2]);
  const owners = rows.some((topic) => topic.status) ? [{ name: "Whose topic", cell: ownerTag, csv: [["Status", (topic) => topic.status], ["Owner", (topic) => data.classes[topic.owner]?.name]] }] : [];
  const passages = rows[0].passage === null ? [] : [{ name: "Passage", kind: "prose", cell: (topic) => own(topic.passage), csv: [["Passage", (topic) => topic.passage]] }];
  return table({
    title: "Every topic",
    file: "topics",
    kind: "stacked",
    rows,
    columns: [{ ...topicColumn((topic) => topic), cell: (topic) => topicLink(topic, 8) }, barColumn("Share of training words", rows, (topic) => topic.share, topicColour), ...owners, ...passages],
  });
}

function topicDetail(topic, mostExamples) {
  const owner = data.classes[topic.owner];
  const drivers = data.effects?.drivers ? effectsOfTopic(data.effects.drivers, topic) : [];
  return [
    make("h3", {}, dot(topicColour(topic)), `Topic ${topic.number}: `, own(topicTitle(topic, 4))),
    topic.leftover && warning("It is left over: its words do not keep together in other documents, so it may be no theme at all."),
    topic.passage !== null && make("q", { class: "passage", dir: "auto" }, topic.passage),
    note(
      `It makes up ${percent(topic.share)} of the training words. `,
      topic.support !== null && `Its support, which says how strongly other documents bear it out, is ${topic.support.toFixed(1)} standard errors. `,
      topic.parts.length > 1 && `It joins topics ${topic.parts.join(", ")}. `,
      owner ? ["It belongs to ", classLink(owner), ": in documents that the model had not seen, these have at least twice as much of it as any others."] : STATUS_NOTES[topic.status],
      topic.builtFor !== null && [" The model reserves it for ", own(topic.builtFor), " by design, which is no evidence."]),
    make("div", { class: "columns uneven" },
      examples(`topic-${topic.number}`, topic.examples, topic.number, mostExamples),
      make("div", { class: "words" }, rankingSwitch(), wordsTable(topic), topic.coherence !== null &&
        note(`Coherence ${topic.coherence.toFixed(2)}. Above 0, its top words meet in the same documents more often than by chance; 1 is always.`))),
    topicClasses(topic),
    drivers.length > 0 && driversTable(drivers, `topic-${topic.number}-drives`),
    data.by && groupsTable(data.by, topicSubject(topic)),
    data.trend && trendPanel(data.trend, topicSubject(topic)),
    data.wording && wordingTable(topic),
    data.correlations && partnersTable(topic),
  ];
}

function rankingSwitch() {
  return make("div", { class: "switch", role: "group", "aria-label": "Which words to list" }, Object.entries(RANKINGS).map(([words, [name]]) =>
    make("button", { "data-ranking": words, "aria-pressed": words === ranking(), click: () => go({ at: "topics", words }) }, name)));
}

function wordsTable(topic) {
  const rows = topic.words[ranking()];
  return table({
    title: `${RANKINGS[ranking()][0]} words`,
    about: RANKINGS[ranking()][1],
    file: `topic-${topic.number}-words`,
    rows,
    columns: [
      wordColumn(([word]) => word),
      barColumn("Share of the topic", rows, ([, share]) => share, () => topicColour(topic)),
      plainColumn("Its uses that fall here", ([, , here]) => here, percent),
    ],
  });
}

function topicClasses(topic) {
  const tested = data.effects ? effectsOfTopic(data.effects, topic) : [];
  const file = `topic-${topic.number}-differences`;
  if (!data.classes.length) return tested.length > 0 && slopesTable(tested, file);
  if (tested.length) {
    return effectsTable({
      title: `${capital(noun)}s that have more or less of it`,
      about: `Its share of a document with each ${noun} and of all the others, on ${counted(data.effects.n, data.effects.unit)}.`,
      file, rows: tested, first: 5, brief: true,
      nameColumn: classColumn((row) => data.classes[row.term]),
      colour: (row) => classColour(row.term),
    });
  }
  return table({
    title: `${capital(noun)}s that use it most, untested`,
    about: "This describes the training documents, and is no evidence of a difference.",
    file,
    rows: topic.classes,
    columns: [classColumn(([number]) => data.classes[number]), barColumn("Share of its words", topic.classes, ([, share]) => share, ([number]) => classColour(number))],
  });
}
