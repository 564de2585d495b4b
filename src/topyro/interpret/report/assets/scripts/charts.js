// Charts with axes.

const CHART = { left: 50, right: 14, top: 12, bottom: 44 };

// A drawing that had to shrink to fit would take its text down with it.
const widthIn = (element, most) => Math.min(most, Math.max(element.clientWidth || most, 240));

function drawing(width, height, description, ...children) {
  const box = { width, height, viewBox: `0 0 ${width} ${height}` };
  return make("svg", { ...box, role: "img", "aria-label": description }, children);
}

function roundTicks(low, high, smallestStep) {
  const rough = Math.max((high - low) / 4, smallestStep);
  const unit = 10 ** Math.floor(Math.log10(rough));
  const step = unit * [1, 2, 5, 10].find((multiple) => multiple * unit >= rough);
  const first = Math.floor(low / step);
  return Array.from({ length: Math.max(Math.ceil(high / step) - first, 1) + 1 }, (_, i) => (first + i) * step);
}

const tickPercent = (tick) => `${Number((100 * tick).toPrecision(3))}%`;

// An axis has a name, ticks and a format. `marks` receives the two functions from data to pixels.
function chart(width, height, across, up, marks) {
  const scale = ({ ticks }, from, to) => (value) => from + ((value - ticks[0]) / (ticks.at(-1) - ticks[0])) * (to - from);
  const [left, right, floor] = [CHART.left + 10, width - CHART.right, height - CHART.bottom];
  const [x, y] = [scale(across, left, right), scale(up, floor, CHART.top)];
  const anchor = (i) => (i === 0 ? "start" : i === across.ticks.length - 1 ? "end" : "middle");
  return drawing(width, height, `${up.name}, against ${across.name}`,
    up.ticks.map((tick) => [
      make("line", { class: "rule", x1: left, x2: right, y1: y(tick), y2: y(tick) }),
      make("text", { x: left - 6, y: y(tick) + 4, "text-anchor": "end" }, up.format(tick)),
    ]),
    across.ticks.map((tick, i) => make("text", { x: x(tick), y: floor + 18, "text-anchor": anchor(i) }, across.format(tick))),
    make("text", { x: (left + right) / 2, y: height - 6, "text-anchor": "middle" }, shorten(across.name, 36)),
    make("text", { transform: `translate(11 ${(CHART.top + floor) / 2}) rotate(-90)`, "text-anchor": "middle" }, up.name),
    marks(x, y));
}

function drawCurve(plot, { name, runs }) {
  const range = (column) => runs.flatMap((run) => run[column])
    .reduce(([low, high], value) => [Math.min(low, value), Math.max(high, value)], [Infinity, -Infinity]);
  const [low, high] = range(2);
  const stages = [...new Set(runs.map(([stage]) => stage))];
  const colour = (stage) => data.palette[stages.indexOf(stage) % data.palette.length];
  const { format } = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 4 });
  const across = { name: "step", ticks: roundTicks(...range(1), 1), format };
  const up = { name, ticks: roundTicks(low, high, 1e-3 * Math.abs(high) || 1e-4), format };
  fill(plot,
    chart(widthIn(plot, 520), 260, across, up, (x, y) => runs.map(([stage, steps, values]) => [
      make("polyline", { points: steps.map((step, i) => `${x(step)},${y(values[i])}`).join(" "), fill: "none", stroke: colour(stage), "stroke-width": 2 }),
      make("circle", { cx: x(steps.at(-1)), cy: y(values.at(-1)), r: 3, fill: colour(stage) }),
    ])),
    make("div", { class: "legend" }, stages.map((stage) => stage && make("span", { class: "key" }, dot(colour(stage)), stage))));
}

function startCurves() {
  const choice = menu("curve", "curve", "method", data.curves.map(({ name }) => [name, name]));
  watch(["curve"], () => drawCurve(byId("convergence"), data.curves[choice.selectedIndex]));
}
