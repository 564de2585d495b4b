// Tested differences, with their intervals.

const signed = (format) => (value) => `${value < 0 ? "−" : "+"}${format(Math.abs(value))}`;
const points = signed(inPoints);
const RANGE = "The range holds the truth 19 times in 20.";
const HOW_SURE = `${RANGE} Among many ranges a few miss 0 by luck, so trust those marked “clear”.`;
const POINT = "A point is one word in a hundred.";

// The clear ones first, by how large they surely are, and then those that are nearest to clear.
const sureSize = (row) => Math.max(row.low, -row.high) / (row.clear ? 1 : row.high - row.low);
const bySureness = (rows) => [...rows].sort((a, b) => b.clear - a.clear || sureSize(b) - sureSize(a));
const bySign = (row) => data.palette[row.estimate > 0 ? 0 : 1];
const effectsOfTerm = (effects, term) => effects.rows.filter((row) => row.term === term);
const effectsOfTopic = (effects, topic) => effects.rows.filter((row) => row.topic === topic.number);
// A topic with the words that it had when it was measured, which a refit may have moved.
const measuredTopic = (effects, number) => ({ ...topicsByNumber.get(number), words: { relevance: effects.words[number].map((word) => [word]) } });
const effectTopicColumn = (effects) => topicColumn((row) => measuredTopic(effects, row.topic));

function effectsTable({ title, about, file, nameColumn, rows, colour, first = 8, brief, estimate = "Difference", format = points, unit = POINT }) {
  const [low, high] = [Math.min(0, ...rows.map((row) => row.low)), Math.max(0, ...rows.map((row) => row.high))];
  const place = (value) => (100 * (value - low)) / (high - low || 1);
  const interval = (row) => track(row.clear ? colour(row) : GREY,
    make("span", { class: "zero", style: `left: ${place(0)}%` }),
    make("span", { class: "interval", style: `left: ${place(row.low)}%; width: ${place(row.high) - place(row.low)}%` }),
    make("span", { class: "estimate", style: `left: ${place(row.estimate)}%` }));
  const shares = "share" in rows[0] ? [{
    name: "Here, and elsewhere",
    kind: "figure",
    cell: (row) => [row.share, row.elsewhere].map((share) => (share ? percent(share) : "about 0")).join(" and "),
    csv: [["Share here", (row) => row.share], ["Share elsewhere", (row) => row.elsewhere]],
  }] : [];
  const none = rows.length > 1 && !rows.some((row) => row.clear) ? " No row here is clear." : "";
  return table({
    title, about: `${about} ${unit} ${HOW_SURE}${none}`, file, first, brief, kind: "effects stacked", rows: bySureness(rows),
    columns: [
      nameColumn,
      ...shares,
      { name: format === points ? `${estimate}, in points` : estimate, kind: "barred", cell: (row) => [interval(row), format(row.estimate)], csv: [[estimate, (row) => row.estimate]] },
      { name: "Range", kind: "figure", cell: (row) => `${format(row.low)} to ${format(row.high)}`, csv: [["Low", (row) => row.low], ["High", (row) => row.high]] },
      {
        name: "How sure",
        cell: (row) => (row.clear ? tag("clear", "good") : tag("may be chance")),
        csv: [["Adjusted p-value", (row) => row.p], ["Clear", (row) => (row.clear ? "yes" : "no")]],
      },
    ],
  });
}

// The topics of one class or group, against all other documents.
function termEffects(effects, term, { title, file, colour }) {
  const rows = effectsOfTerm(effects, term);
  const source = `${counted(effects.n, effects.unit)}, ${whole(effects.sizes[term])} of them here`;
  if (!rows.length) return [make("h4", {}, title), note(`Too few documents to tell: there are ${source}, and copies or a group count once.`)];
  const about = `Compared with all other documents, on ${source}.`;
  return effectsTable({ title, about, file, rows, brief: true, nameColumn: effectTopicColumn(effects), colour: () => colour });
}
