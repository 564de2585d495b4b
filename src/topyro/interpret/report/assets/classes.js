// What sets each class apart.

const KIND_TAGS = { own: "own", shared: "shared", other: "other's" };

const fewTag = ({ few }) => few && make("span", { class: "tag few" }, few === 1 ? "1 document" : `${few} documents`);

function startClasses() {
  const listed = data.valueOrder ? classesInOrder : [...data.classes].sort((a, b) => b.share - a.share);
  fill(byId("class-list"), listed.map((item) =>
    listItem(item.number, classColour(item.number), make("strong", {}, item.name), item.share,
      [fewTag(item), item.words.slice(0, 5).map(({ word }) => word).join(", ")], () => selectClass(item.number))));
  selectClass(listed[0].number);
  drawClassGrid();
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
    make("div", { class: "columns" },
      make("div", {},
        make("h4", {}, "Words that set it apart"),
        note("The bar is how common the word is in this class. The figure is how many times as common it is here as in the other classes."),
        bars(item.words.map((word) => classWordRow(word, number)))),
      make("div", {},
        make("h4", {}, "Its topics"),
        note("Share of this class's words. The thin line is the share in other classes."),
        bars(item.topics.map(classTopicRow)))),
    examples(item.examples));
  byId("class-detail").scrollTop = 0;
}

function classWordRow({ word, probability, probability_elsewhere: elsewhere }, number) {
  const times = probability / elsewhere;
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
    name: [make("span", { class: "tag" }, KIND_TAGS[row.kind]), topicName(topic, 4)],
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
