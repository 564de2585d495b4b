// How topics and labels move with a date, and differ between groups.
// A `subject` is a topic or a label: its number in the tables, and what to say of it.

const MOST_TREND_CHARTS = 6;

const topicSubject = ({ number }) => ({ number, file: `topic-${number}`, colour: data.palette[0], whole: "a document", unit: POINT });

function startGroups() {
  const choice = menu("group", "group", "groups", data.by.names.map((name) => [name, name]), true);
  watch(["group"], () => fill(byId("group-detail"), choice.selectedIndex < 0 ? missing("group", state.group) : groupDetail(choice.selectedIndex)));
}

function groupDetail(term) {
  return [
    make("h3", {}, own(data.by.names[term])),
    termEffects(data.by, term, { title: "Topics that this group has more or less of", file: `group-${term}-differences`, colour: data.palette[0] }),
  ];
}

function groupsTable(by, subject) {
  const rows = effectsOfTopic(by, subject);
  const name = (row) => by.names[row.term];
  return rows.length > 0 && effectsTable({
    title: "Groups that have more or less of it",
    about: `Its share of ${subject.whole} in each group and in all the others, on ${counted(by.n, by.unit)}.`,
    unit: subject.unit,
    file: `${subject.file}-groups`,
    nameColumn: { name: own(by.name), cell: (row) => link({ at: "groups", group: name(row) }, own(name(row))), csv: [[by.name, name]] },
    rows, first: 5, brief: true,
    colour: () => subject.colour,
  });
}

function startTrend() {
  const { trend } = data;
  const themes = data.topics.filter((topic) => !topic.leftover);
  const pool = (themes.length ? themes : data.topics).map(({ number }) => number);
  const ranked = bySureness([...trend.rows, ...trend.peaks.map((row) => ({ ...row, low: 0, high: 0 }))]).map((row) => row.topic);
  const moving = [...new Set([...ranked, ...pool])].filter((number) => pool.includes(number)).slice(0, MOST_TREND_CHARTS);
  const panels = moving.map((number) => make("div", {}, make("h3", {}, topicLink(measuredTopic(trend, number))), note(movement(trend, number))));
  fill(byId("trend-charts"), panels);
  panels.forEach((panel, i) => panel.append(trendChart(trend, topicSubject({ number: moving[i] }), widthIn(panel, 520))));
  fill(byId("trend-table"), trend.rows.length > 0 && effectsTable({
    title: `Change per ${trend.step}`,
    about: `Along a straight line through ${counted(trend.n, trend.unit)}.`,
    file: "trends",
    nameColumn: effectTopicColumn(trend),
    estimate: "Change",
    rows: trend.rows,
    colour: bySign,
  }));
}

function movement(trend, number) {
  const line = trend.rows.find((row) => row.topic === number);
  const odd = trend.peaks.filter((row) => row.topic === number).map((row) => trend.periods[row.term].name);
  const periods = odd.length > 2 ? counted(odd.length, "period") : odd.join(" and ");
  const clear = [line?.clear && `${line.estimate > 0 ? "rises" : "falls"} on the whole`, odd.length && `stands out in ${periods}`].filter(Boolean);
  return clear.length ? `Beyond chance, it ${clear.join(", and ")}.` : "Its ups and downs may be chance.";
}

function trendChart({ periods, name, shares }, { number, colour, whole }, width) {
  const known = shares[number].map((period, i) => period && { ...period, i }).filter(Boolean);
  const last = periods.length - 1;
  const fitsThree = width > 80 + 24 * periods[0].name.length;
  const across = { name, ticks: [...new Set([0, ...(fitsThree && last % 2 === 0 ? [last / 2] : []), Math.max(last, 1)])], format: (i) => periods[i]?.name };
  const up = { name: `share of ${whole}`, ticks: roundTicks(0, Math.max(0.001, ...known.map(({ high }) => high)), 0.001), format: tickPercent };
  return chart(width, 200, across, up, (x, y) => [
    known.map(({ i, share }, place) => known[place + 1]?.i === i + 1 &&
      make("line", { x1: x(i), y1: y(share), x2: x(i + 1), y2: y(known[place + 1].share), stroke: colour, "stroke-width": 2 })),
    known.map(({ i, share, low, high }) => [
      make("line", { class: "range", x1: x(i), x2: x(i), y1: y(low), y2: y(high), stroke: colour }),
      make("circle", { cx: x(i), cy: y(share), r: 3, fill: colour }),
    ]),
  ]);
}

function trendPanel(trend, subject) {
  const rows = trend.periods.map((period, i) => ({ ...period, ...trend.shares[subject.number][i] }));
  return make("div", { class: "columns" },
    make("div", {},
      make("h4", {}, "Over time"),
      note(movement(trend, subject.number), " A pale bar holds the true share 19 times in 20."),
      trendChart(trend, subject, Math.min(widthIn(byId("topic-detail"), 460) - 40, 400))),
    table({
      title: `Its share of ${subject.whole} in each period`,
      about: `On ${counted(trend.n, trend.unit)}. ${RANGE}`,
      file: `${subject.file}-periods`,
      rows, first: 6,
      columns: [
        { name: "Period", cell: (row) => row.name, csv: [["Period", (row) => row.name]] },
        plainColumn("Documents", (row) => row.n, whole),
        plainColumn("Share", (row) => row.share ?? null, percent),
        { name: "Range", kind: "figure", cell: (row) => ("low" in row ? `${percent(row.low)} to ${percent(row.high)}` : "too few"), csv: [["Low", (row) => row.low], ["High", (row) => row.high]] },
      ],
    }));
}
