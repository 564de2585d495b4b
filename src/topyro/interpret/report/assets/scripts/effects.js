// Tested differences in a topic's share, with their intervals.

const points = (share) => `${share < 0 ? "−" : "+"}${Math.abs(100 * share).toFixed(1)}`;
const HOW_TO_READ = "A difference is in percentage points of a document, and the true one probably lies in its range (a 95% interval). Among many comparisons a few ranges miss 0 by luck, so trust those marked “clear”.";

// The clear ones first, and among those the ones that are surely largest.
const sureSize = (row) => (row.clear ? 1 : 0) + Math.max(row.low, -row.high) / 4;
const bySureness = (rows) => [...rows].sort((a, b) => sureSize(b) - sureSize(a));
const effectsOfTerm = (effects, term) => effects.rows.filter((row) => row.term === term);
const effectsOfTopic = (effects, topic) => effects.rows.filter((row) => row.topic === topic.number);
// A topic with the words that it had when it was measured, which a refit may have moved.
const measuredTopic = (effects, number) => ({ ...topicsByNumber.get(number), words: { relevance: effects.words[number].map((word) => [word]) } });
const effectTopicColumn = (effects) => topicColumn((row) => measuredTopic(effects, row.topic));

function effectsTable({ title, about, file, nameColumn, rows, colour, first = 8, brief, estimate = "Difference" }) {
  const [low, high] = [Math.min(0, ...rows.map((row) => row.low)), Math.max(0, ...rows.map((row) => row.high))];
  const place = (value) => (100 * (value - low)) / (high - low || 1);
  const interval = (row) => track(row.clear ? colour(row) : GREY,
    make("span", { class: "zero", style: `left: ${place(0)}%` }),
    make("span", { class: "interval", style: `left: ${place(row.low)}%; width: ${place(row.high) - place(row.low)}%` }),
    make("span", { class: "estimate", style: `left: ${place(row.estimate)}%` }));
  const shares = "share" in rows[0] ? [["Share here", (row) => row.share], ["Share elsewhere", (row) => row.elsewhere]] : [];
  return table({
    title, about, file, first, brief, kind: "effects", rows: bySureness(rows),
    columns: [
      nameColumn,
      { name: estimate, kind: "barred", cell: (row) => [interval(row), points(row.estimate)], csv: [...shares, [estimate, (row) => row.estimate]] },
      { name: "Range", kind: "figure", cell: (row) => `${points(row.low)} to ${points(row.high)}`, csv: [["Low", (row) => row.low], ["High", (row) => row.high]] },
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
  const none = rows.some((row) => row.clear) ? "" : " No difference here is clear.";
  const about = `Compared with all other documents, on ${source}. ${HOW_TO_READ}${none}`;
  return effectsTable({ title, about, file, rows, brief: true, nameColumn: effectTopicColumn(effects), colour: () => colour });
}
