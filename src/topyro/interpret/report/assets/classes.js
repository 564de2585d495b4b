// What sets each class apart.

const KIND_TAGS = { other: "other's", "too few documents": "too few" };
const points = (share) => `${share < 0 ? "−" : "+"}${Math.abs(100 * share).toFixed(1)}`;

const fewTag = ({ few }) => few && make("span", { class: "tag few" }, few === 1 ? "1 document" : `${few} documents`);

function startClasses() {
  const listed = data.valueOrder ? classesInOrder : [...data.classes].sort((a, b) => b.share - a.share);
  fill(byId("class-list"), listed.map((item) =>
    listItem(item.number, classColour(item.number), make("strong", {}, item.name), item.share,
      [fewTag(item), leadingWords(item)], () => selectClass(item.number))));
  selectClass(listed[0].number);
  drawClassGrid();
}

function leadingWords({ words }) {
  const standing = words.filter(({ evidence }) => evidence !== "not confirmed").slice(0, 5);
  return standing.map(({ word }) => word).join(", ") || "no word is confirmed";
}

function openClass(number) {
  selectClass(number);
  byId("classes").scrollIntoView();
}

function selectClass(number) {
  const item = data.classes[number];
  markCurrent(byId("class-list"), number);
  fill(byId("class-detail"),
    make("h3", { style: tint(classColour(number)) }, dot(), item.name),
    make("div", { class: "note" }, `${percent(item.share)} of the training documents${data.weighted ? ", after class weights" : ""}`),
    item.few && make("p", { class: "warning" },
      `This label is on only ${item.few} of the documents given. If the model was fitted on as few, the words and topics below say little about the class.`),
    item.effects && classEffects(item),
    make("div", { class: "columns" },
      make("div", {},
        make("h4", {}, "Words that set it apart"),
        note("The bar is how common the word is in this class. The figure is how many times as common it is here as in the other classes. ",
          item.words[0].evidence === "training data" ? "Both describe the training data, and were not tested." : "Both come from unseen documents."),
        bars(item.words.map((word) => classWordRow(word, number)))),
      make("div", {},
        make("h4", {}, "Its topics"),
        note("Share of this class's training words. The thin line is the share in other classes."),
        bars(item.topics.map(classTopicRow)))),
    examples(item.examples));
  byId("class-detail").scrollTop = 0;
}

function classEffects({ number, effects: { inside, all, rows } }) {
  const heading = make("h4", {}, "How its topics differ");
  if (!rows.length) return [heading, note(`Too few documents to tell: ${inside} of the ${all} that were set aside are in this class, and copies or a group count once.`)];
  const [low, high] = [Math.min(0, ...rows.map((row) => row.low)), Math.max(0, ...rows.map((row) => row.high))];
  const place = (value) => (100 * (value - low)) / (high - low || 1);
  return [
    heading,
    note(`Points of a document's share, against the other classes, with 95% intervals. From ${all} unseen documents, ${inside} in this class. `,
      rows.some((row) => row.found) ? "A grey one may be chance, given the number of tests." : "None is beyond chance, given the number of tests."),
    make("div", { class: "bars effects" }, rows.map((row) =>
      make("button", { class: "bar", style: tint(row.found ? classColour(number) : GREY), click: () => openTopic(row.topic) },
        make("span", { class: "clip" }, topicName(data.topics[row.topic], 4)),
        make("span", { class: "track" },
          make("span", { class: "zero", style: `left: ${place(0)}%` }),
          make("span", { class: "interval", style: `left: ${place(row.low)}%; width: ${place(row.high) - place(row.low)}%` }),
          make("span", { class: "estimate", style: `left: ${place(row.estimate)}%` })),
        make("span", { class: "note" }, `${points(row.estimate)} (${points(row.low)} to ${points(row.high)})`)))),
  ];
}

function classWordRow({ word, probability, probability_elsewhere: elsewhere, evidence }, number) {
  const times = probability / elsewhere;
  if (evidence === "not confirmed") return { name: word, value: probability, colour: GREY, figure: evidence, click: () => searchFor(word) };
  return {
    name: word,
    value: probability,
    colour: classColour(number),
    figure: times > 100 ? "over 100×" : `${times.toFixed(times < 10 ? 1 : 0)}×`,
    click: () => searchFor(word),
  };
}

function classTopicRow(row) {
  const topic = data.topics[row.topic];
  const interval = row.coefficient_low === undefined ? ""
    : `, 95% interval ${row.coefficient_low.toFixed(2)} to ${row.coefficient_high.toFixed(2)}`;
  return {
    name: [make("span", { class: "tag" }, KIND_TAGS[row.kind] ?? row.kind), topicName(topic, 4)],
    value: row.weight,
    under: row.weight_elsewhere,
    colour: topicColour(topic),
    figure: percent(row.weight),
    title: `${topicWords(topic, 10)}\nCoefficient ${row.coefficient.toFixed(2)}${interval}`,
    click: () => openTopic(row.topic),
  };
}

function drawClassGrid() {
  const heaviest = Math.max(...data.topics.map((topic) => topic.classes[0][1]));
  const cells = data.topics.flatMap((topic) => topic.classes.map(([row, weight]) => ({
    row,
    column: topic.number,
    strength: weight / heaviest,
    colour: data.palette[0],
    title: `Topic ${topic.number} (${topicWords(topic, 4)}): ${percent(weight)} of ${data.classes[row].name}`,
    click: () => openTopic(topic.number),
  })));
  const width = Math.max(5, Math.min(28, Math.floor(1000 / data.topics.length)));
  const numbers = data.topics.map((topic) => String(topic.number));
  fill(byId("class-grid"), classGrid("Topic weights by class", numbers, cells, width, 17));
}
