// What sets each class apart.

const fewTag = ({ few }) => few && [tag(counted(few, "document"), "few"), " "];

function startClasses() {
  const list = byId("class-list");
  fill(list, classesInOrder.map((item) =>
    listItem({ at: "classes", class: item.name }, item.colour, make("strong", {}, own(item.name)), item.share, [fewTag(item), leadingWords(item)])));
  stepWithArrows(list);
  watch(["class"], () => {
    const place = state.class ? classesInOrder.findIndex((item) => item.name === state.class) : 0;
    markCurrent(list, place);
    fill(byId("class-detail"), place < 0 ? missing(noun, state.class) : classDetail(classesInOrder[place]));
  });
  fill(byId("class-table"), table({
    title: `Every ${noun}`,
    file: `${noun}s`,
    kind: "stacked",
    rows: classesInOrder,
    columns: [
      classColumn((item) => item),
      barColumn("Share of training documents", classesInOrder, (item) => item.share, (item) => item.colour),
      { name: "Its own topics", cell: (item) => ownTopics(item).map((topic, i) => [i > 0 && "; ", topicLink(topic, 2)]), csv: [["Its own topics", (item) => ownTopics(item).map((topic) => topic.number).join(" ")]] },
    ],
  }));
}

const ownTopics = (item) => data.topics.filter((topic) => topic.owner === item.number && !topic.leftover);

// Where few single words are confirmed, its own themes say more.
function leadingWords(item) {
  const [{ words }, themes] = [item, ownTopics(item).slice(0, 3)];
  const standing = words.filter(({ evidence }) => evidence !== "not confirmed").slice(0, 5);
  if (standing.length < 3 && themes.length) return own(themes.map((topic) => topicTitle(topic, 2)).join("; "));
  if (!standing.length) return "no word is confirmed";
  // Content words lead, even where only a function word is confirmed.
  const doubt = { "training data": "untested", "not confirmed": "may be chance" }[words[0].evidence];
  return [doubt && [tag(doubt), " "], own((doubt ? words.slice(0, 5) : standing).map(({ word }) => word).join(", "))];
}

function classDetail(item, mostExamples) {
  const { effects } = data;
  return [
    make("h3", {}, dot(item.colour), own(item.name)),
    note(`On ${percent(item.share)} of the training documents${data.weighted ? ", after class weights" : ""}.`),
    item.few && warning(
      `This ${noun} is on only ${item.few} of the documents given. If the model was fitted on as few, the words and topics below say little about it.`),
    effects && termEffects(effects, item.number, { title: "Topics that it has more or less of", file: `${noun}-${item.number}-differences`, colour: item.colour }),
    data.trend && classComparison(item, data.trend.labels, "Over time", trendPanel),
    data.by && classComparison(item, data.by.labels, "By group", groupsTable),
    examples(`class-${item.number}`, item.examples, undefined, mostExamples),
    make("div", { class: "columns" }, classWords(item), classTopics(item)),
  ];
}

function classComparison(item, record, title, draw) {
  const subject = { number: item.number, file: `${noun}-${item.number}`, colour: item.colour, whole: "the documents", unit: "A point is one document in a hundred." };
  const has = record && (record.shares?.[item.number] || effectsOfTopic(record, item).length > 0);
  return has ? draw(record, subject) : [make("h4", {}, title), note(`Too few of the documents given have a known ${noun}, or this one, to tell.`)];
}

function classWords({ number, words }) {
  const tested = words[0].evidence !== "training data";
  const times = ({ here, elsewhere, evidence }) => {
    if (evidence === "not confirmed") return tag("may be chance");
    return here > 100 * elsewhere ? "over 100×" : `${(here / elsewhere).toFixed(here < 10 * elsewhere ? 1 : 0)}×`;
  };
  return table({
    title: tested ? (words.some(({ evidence }) => evidence === "confirmed") ? "Words that set it apart" : "No word clearly sets it apart") : "Words that it uses more, untested",
    about: tested ? "Counted in documents that the model had not seen."
      : "This describes the training documents, where even random labels seem to differ.",
    file: `${noun}-${number}-words`,
    rows: words,
    columns: [
      wordColumn((row) => row.word),
      barColumn("Share of its words", words, (row) => row.here, (row) => (row.evidence === "not confirmed" ? GREY : classColour(number))),
      { name: "Times as common as elsewhere", kind: "figure", cell: times, csv: [["Share elsewhere", (row) => row.elsewhere], ["Evidence", (row) => row.evidence]] },
    ],
  });
}

function classTopics({ number, topics }) {
  const topic = ([topicNumber]) => topicsByNumber.get(topicNumber);
  return table({
    title: "What it talks about",
    about: "This describes the training documents, and is no evidence of a difference.",
    file: `${noun}-${number}-topics`,
    kind: "stacked",
    rows: topics,
    columns: [
      topicColumn(topic),
      barColumn("Share of its words", topics, ([, share]) => share, (row) => topicColour(topic(row))),
      { name: "Whose topic", cell: (row) => ownerTag(topic(row)), csv: [["Whose topic", (row) => ownerText(topic(row))]] },
    ],
  });
}

// A number has no classes, only topics that rise or fall with it.
function slopesTable(rows, file) {
  return effectsTable({
    title: `Change in a topic's share when the ${noun} is ${data.effects.step} higher`,
    about: `On ${counted(data.effects.n, data.effects.unit)}.`,
    nameColumn: effectTopicColumn(data.effects),
    file, rows, first: 12, colour: bySign,
  });
}

function driversTable(rows, file) {
  const { n, unit, decimals, suffix } = data.effects.drivers;
  return effectsTable({
    title: `Change in the ${noun} when a topic takes 10 points from the rest`,
    about: `On ${counted(n, unit)}. The other topics keep their proportions, so one that only comes along with another gets no credit. This shows no cause.`,
    estimate: suffix ? `Change, in${suffix}` : "Change",
    format: signed((value) => value.toFixed(decimals)),
    nameColumn: effectTopicColumn(data.effects),
    file, rows, first: 12, colour: bySign,
  });
}
