// Confusion, calibration and convergence.

const CHART = { width: widthIn("convergence", 560), height: 300, left: 66, right: 16, top: 20, bottom: 42 };

function startDiagnostics() {
  if (data.scores) {
    drawConfusion(data.scores.confusion);
    drawCalibration(data.scores.bins);
  }
  if (data.curves.length) {
    const plot = make("div");
    const change = (event) => drawCurve(plot, data.curves[event.target.selectedIndex]);
    const options = data.curves.map((curve) => make("option", {}, curve.name));
    fill(byId("convergence"), options.length > 1 && make("select", { change, "aria-label": "Quantity" }, options), plot);
    drawCurve(plot, data.curves[0]);
  }
}

function roundTicks(low, high, smallestStep) {
  const rough = Math.max((high - low) / 5, smallestStep);
  const unit = 10 ** Math.floor(Math.log10(rough));
  const step = unit * [1, 2, 5, 10].find((multiple) => multiple * unit >= rough);
  const first = Math.floor(low / step);
  return Array.from({ length: Math.max(Math.ceil(high / step) - first, 1) + 1 }, (_, i) => (first + i) * step);
}

// `marks` receives the two functions from data to pixels.
function chart(xName, xTicks, yName, yTicks, format, marks) {
  const scale = (ticks, from, to) => (value) => from + ((value - ticks[0]) / (ticks.at(-1) - ticks[0])) * (to - from);
  const [right, floor] = [CHART.width - CHART.right, CHART.height - CHART.bottom];
  const [x, y] = [scale(xTicks, CHART.left, right), scale(yTicks, floor, CHART.top)];
  const middle = { "text-anchor": "middle" };
  return drawing(CHART.width, CHART.height, `${yName} against ${xName}`,
    yTicks.map((tick) => [
      make("line", { class: "rule", x1: CHART.left, x2: right, y1: y(tick), y2: y(tick) }),
      make("text", { x: CHART.left - 6, y: y(tick) + 4, "text-anchor": "end" }, format(tick)),
    ]),
    xTicks.map((tick) => make("text", { x: x(tick), y: floor + 17, ...middle }, format(tick))),
    make("text", { x: (CHART.left + right) / 2, y: CHART.height - 5, ...middle }, xName),
    make("text", { transform: `translate(11 ${(CHART.top + floor) / 2}) rotate(-90)`, ...middle }, yName),
    marks(x, y));
}

function drawConfusion(counts) {
  const names = data.classes.map((item) => item.name);
  const columnNames = classesInOrder.map((item) => shorten(item.name, 26));
  const side = Math.max(18, Math.min(40, Math.floor(380 / names.length)));
  const cells = counts.flatMap((line, row) => {
    const total = line.reduce((sum, count) => sum + count);
    return line.map((count, column) => count > 0 && {
      row,
      column: classPlaces.get(column),
      strength: 0.6 * (count / total),
      colour: data.palette[row === column ? 0 : 3],
      text: count < 1000 || side > 26 ? count : `${Math.round(count / 1000)}k`,
      title: `${names[row]} predicted as ${names[column]}: ${count} of ${total}`,
    }).filter(Boolean);
  });
  fill(byId("confusion"), classGrid("Confusion matrix", columnNames, cells, side, side));
}

function drawCalibration(bins) {
  const ticks = [0, 0.2, 0.4, 0.6, 0.8, 1];
  const fullest = Math.max(...bins.map(([, , size]) => size));
  fill(byId("calibration"),
    chart("probability of the predicted class", ticks, "accuracy", ticks, (tick) => `${Math.round(100 * tick)}%`, (x, y) => [
      make("line", { class: "guide", x1: x(0), y1: y(0), x2: x(1), y2: y(1) }),
      bins.map(([confidence, accuracy, size]) =>
        make("circle", { cx: x(confidence), cy: y(accuracy), r: 2.5 + 12 * Math.sqrt(size / fullest), fill: data.palette[0], opacity: 0.8 },
          make("title", {}, `${size} documents: ${percent(confidence)} sure, ${percent(accuracy)} right`))),
    ]),
    note("A larger dot holds more documents."));
}

function drawCurve(plot, { name, runs }) {
  const range = (column) => runs.flatMap((run) => run[column])
    .reduce(([low, high], value) => [Math.min(low, value), Math.max(high, value)], [Infinity, -Infinity]);
  const [low, high] = range(2);
  const stages = [...new Set(runs.map(([stage]) => stage))];
  const colour = (stage) => data.palette[stages.indexOf(stage) % data.palette.length];
  const { format } = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 5 });
  fill(plot,
    chart("iteration", roundTicks(...range(1), 1), name, roundTicks(low, high, 1e-4 * Math.abs(high) || 1e-4), format, (x, y) =>
      runs.map(([stage, steps, values]) => [
        make("polyline", { points: steps.map((step, i) => `${x(step)},${y(values[i])}`).join(" "), fill: "none", stroke: colour(stage), "stroke-width": 2 }),
        make("circle", { cx: x(steps.at(-1)), cy: y(values.at(-1)), r: 3, fill: colour(stage) }),
      ])),
    make("div", { class: "legend note" }, stages.map((stage) =>
      make("span", { style: `${tint(colour(stage))}; margin-right: 10px` }, dot(), stage))));
}
