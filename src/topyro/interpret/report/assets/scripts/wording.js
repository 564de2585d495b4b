// The words that each level of a factor prefers within a topic.

const levelOf = (row) => data.wording.names[row.term];

function startWording() {
  const { wording } = data;
  const clear = bySureness(wording.rows.filter((row) => row.clear));
  const rows = [...new Set(clear.map((row) => row.topic))].flatMap((topic) => wording.names.map((_, term) =>
    ({ topic, term, words: clear.filter((row) => row.topic === topic && row.term === term).map((row) => row.word) })));
  const topicOf = (row) => measuredTopic(wording, row.topic);
  const words = (row) => row.words.join(", ");
  fill(byId("wording-table"), !clear.length ? note(`In ${counted(wording.n, wording.unit)}, no word differs by more than chance would explain.`) : table({
    title: "Words that clearly differ",
    about: `On ${counted(wording.n, wording.unit)}. Select a topic for the figures.`,
    file: "preferred-words",
    kind: "stacked",
    rows: rows.filter((row) => row.words.length),
    first: 16,
    columns: [
      { ...topicColumn(topicOf), cell: (row) => link({ at: `topic-${row.topic}-wording`, topic: row.topic, search: "" }, topicName(topicOf(row))) },
      { name: own(wording.name), cell: (row) => own(levelOf(row)), csv: [[wording.name, levelOf]] },
      { name: "Words that it uses more", kind: "prose", cell: (row) => own(words(row)), csv: [["Words that it uses more", words]] },
    ],
  }));
}

function wordingTable(topic) {
  const { wording } = data;
  const rows = effectsOfTopic(wording, topic);
  return rows.length > 0 && effectsTable({
    title: `Words that differ by ${wording.name}`,
    about: `A word's share of this topic in the group that uses it more, and in all the others, on ${counted(wording.n, wording.unit)}.`,
    file: `topic-${topic.number}-wording`,
    nameColumn: {
      name: "Word, and who uses it more",
      cell: (row) => [own(row.word), " ", tag(own(levelOf(row)), "owned")],
      csv: [["Word", (row) => row.word], [wording.name, levelOf]],
    },
    rows, brief: true,
    colour: (row) => data.palette[row.term % data.palette.length],
  });
}
