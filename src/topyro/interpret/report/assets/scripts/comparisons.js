// How topics move with a date, and differ between groups.

const MOST_TREND_CHARTS = 6;

function startGroups() {
  const { names } = data.by;
  const choice = menu("group", "group", "groups", names.map((name) => [name, name]));
  watch(["group"], () => fill(byId("group-detail"), groupDetail(choice.selectedIndex)));
}

function groupDetail(term) {
  return [
    make("h3", {}, own(data.by.names[term])),
    termEffects(data.by, term, { title: "Topics that this group has more or less of", file: `group-${term}-differences`, colour: data.palette[0] }),
  ];
}

function topicGroups(topic) {
  const rows = effectsOfTopic(data.by, topic);
  const name = (row) => data.by.names[row.term];
  return rows.length > 0 && effectsTable({
    title: "Groups that have more or less of it",
    about: `Each is compared with all other documents, on ${counted(data.by.n, data.by.unit)}.`,
    file: `topic-${topic.number}-groups`,
    nameColumn: { name: own(data.by.name), cell: (row) => link({ at: "groups", group: name(row) }, own(name(row))), csv: [[data.by.name, name]] },
    rows, first: 5, brief: true,
    colour: () => data.palette[0],
  });
}

function startTrend() {
  const { rows, shares } = data.trend;
  const peaks = (topic) => shares[topic].some((period) => period?.clear);
  const rank = (topic) => Math.max(peaks(topic) ? 1 : -1, ...rows.filter((row) => row.topic === topic).map(sureSize));
  const themes = data.topics.filter((topic) => !topic.leftover);
  const moving = (themes.length ? themes : data.topics).map(({ number }) => number).sort((a, b) => rank(b) - rank(a)).slice(0, MOST_TREND_CHARTS);
  const panels = moving.map((number) => make("div", {}, make("h3", {}, topicLink(measuredTopic(data.trend, number))), note(movement(number))));
  fill(byId("trend-charts"), panels);
  panels.forEach((panel, i) => panel.append(trendChart(moving[i], widthIn(panel, 520))));
  fill(byId("trend-table"), rows.length > 0 && effectsTable({
    title: "Change from the first date to the last",
    about: `Along a straight line through ${counted(data.trend.n, data.trend.unit)}. ${HOW_TO_READ}`,
    file: "trends",
    nameColumn: effectTopicColumn(data.trend),
    estimate: "Change",
    rows,
    colour: (row) => data.palette[row.estimate > 0 ? 0 : 1],
  }));
}

function movement(number) {
  const line = data.trend.rows.find((row) => row.topic === number);
  const odd = data.trend.periods.filter((_, i) => data.trend.shares[number][i]?.clear).map(({ name }) => name);
  const periods = odd.length > 2 ? counted(odd.length, "period") : odd.join(" and ");
  const clear = [line?.clear && `${line.estimate > 0 ? "rises" : "falls"} on the whole`, odd.length && `stands out in ${periods}`].filter(Boolean);
  return clear.length ? `Beyond chance, it ${clear.join(", and ")}.` : "Its ups and downs may be chance.";
}

function trendChart(number, width) {
  const { periods, name } = data.trend;
  const known = data.trend.shares[number].map((period, i) => period && { ...period, i }).filter(Boolean);
  const last = periods.length - 1;
  const across = { name, ticks: [...new Set([0, ...(width > 330 ? [Math.round(last / 2)] : []), Math.max(last, 1)])], format: (i) => periods[i]?.name };
  const up = { name: "share of a document", ticks: roundTicks(0, Math.max(0.001, ...known.map(({ high }) => high)), 0.001), format: tickPercent };
  const colour = data.palette[0];
  return chart(width, 200, across, up, (x, y) => [
    known.map(({ i, share }, place) => known[place + 1]?.i === i + 1 &&
      make("line", { x1: x(i), y1: y(share), x2: x(i + 1), y2: y(known[place + 1].share), stroke: colour, "stroke-width": 2 })),
    known.map(({ i, share, low, high }) => [
      make("line", { class: "range", x1: x(i), x2: x(i), y1: y(low), y2: y(high), stroke: colour }),
      make("circle", { cx: x(i), cy: y(share), r: 3, fill: colour }),
    ]),
  ]);
}

function topicTrend(topic) {
  const rows = data.trend.periods.map((period, i) => ({ ...period, ...data.trend.shares[topic.number][i] }));
  return make("div", { class: "columns" },
    make("div", {}, make("h4", {}, "Over time"), note(movement(topic.number)), trendChart(topic.number, Math.min(widthIn(byId("topic-detail"), 460) - 40, 400))),
    table({
      title: "Its share in each period",
      file: `topic-${topic.number}-periods`,
      rows, first: 6, brief: true,
      columns: [
        { name: "Period", cell: (row) => row.name, csv: [["Period", (row) => row.name]] },
        plainColumn("Documents", (row) => row.n, whole),
        plainColumn("Share", (row) => row.share ?? null, percent),
        { name: "Range", kind: "figure", cell: (row) => ("low" in row ? `${percent(row.low)} to ${percent(row.high)}` : "too few"), csv: [["Low", (row) => row.low], ["High", (row) => row.high]] },
      ],
    }));
}
