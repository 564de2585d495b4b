// Which topics go together in a document. A row's term is its other topic.

function correlationsTable(title, file, nameColumn, rows, first) {
  const { n, unit, heldFixed } = data.correlations;
  return effectsTable({
    title, file, nameColumn, rows, first, brief: true,
    about: `On ${counted(n, unit)}${heldFixed.length ? `, comparing those of the same ${heldFixed.join(" and ")}` : ""}.`,
    unit: "A correlation is 1 if two topics always rise together, 0 if they are unrelated, and −1 if one falls as the other rises.",
    estimate: "Correlation",
    format: signed((value) => value.toFixed(2)),
    colour: bySign,
  });
}

function startCorrelations() {
  const [one, other] = ["topic", "term"].map((side) => topicColumn((row) => measuredTopic(data.correlations, row[side])));
  const pair = {
    name: "Topics",
    topic: (row) => (one.topic(row).leftover ? one : other).topic(row),
    cell: (row) => [one.cell(row), " and ", other.cell(row)],
    csv: [...one.csv, ...other.csv.map(([name, value]) => [`Other ${name.toLowerCase()}`, value])],
  };
  fill(byId("pairs-table"), correlationsTable("The surest pairs", "correlations", pair, data.correlations.rows, 12));
}

function partnersTable({ number }) {
  const rows = data.correlations.rows.filter((row) => row.topic === number || row.term === number)
    .map((row) => ({ ...row, topic: row.topic === number ? row.term : row.topic }));
  return rows.length > 0 && correlationsTable("Topics that come with it, or without it", `topic-${number}-correlations`, effectTopicColumn(data.correlations), rows, 5);
}
