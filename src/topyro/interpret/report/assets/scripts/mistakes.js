// Where predictions go wrong, and whether the model knows when it is unsure.

// A wider grid fits neither a page nor the eye, and becomes a list of its cells.
const MOST_COLUMNS = 20;
const [ROW_NAME_WIDTH, COLUMN_WIDTH, PAPER_WIDTH] = [170, 40, 650];

const cellKey = (cell) => `${cell.row}-${cell.column}`;
const cellName = ({ row, column }) => data.grid.phrase.map((part) => (part === 0 ? data.grid.rows[row] : part === 1 ? data.grid.columns[column] : part));

function cellLink(cell) {
  const attributes = { href: addressOf({ at: "cell", cell: cellKey(cell) }), "data-cell": cellKey(cell) };
  return make("a", { ...attributes, "aria-label": `${counted(cell.n, "document")} ${cellName(cell).join("")}` }, whole(cell.n));
}

function startMistakes() {
  const { grid } = data;
  const room = Math.min(MOST_COLUMNS, Math.max((byId("confusion").clientWidth - ROW_NAME_WIDTH) / COLUMN_WIDTH, 3));
  fill(byId("confusion"), grid.columns.length > room ? cellList(grid) : cellGrid(grid));
  watch(["cell"], () => {
    const cell = grid.cells.find((each) => cellKey(each) === state.cell);
    for (const each of byId("confusion").querySelectorAll("[data-cell]")) each.setAttribute("aria-current", each.dataset.cell === state.cell);
    byId("cell").hidden = !state.cell;
    fill(byId("cell"), !cell ? state.cell && missing("count", state.cell) : [
      make("h3", {}, "Documents ", cellName(cell).map(own)),
      note(cellNote(cell), " ", link({ at: "mistakes", cell: "" }, "Back to the table")),
      documentList(`cell-${state.cell}`, cell.documents),
    ]);
  });
  if (grid.bins.length) drawCalibration(grid.bins);
}

function cellNote({ n, documents: { length } }) {
  if (!data.grid.matched) return `The ${whole(n)} that the table counts were not stored with the model. This file holds ${whole(length)} such among the documents given, which the model may have learnt from.`;
  return length < n ? `This file holds ${whole(length)} of the ${whole(n)}.` : `${counted(n, "document")}.`;
}

function cellGrid({ title, corner, rows, columns, cells }) {
  const lookup = new Map(cells.map((cell) => [cellKey(cell), cell]));
  const at = (row, column) => lookup.get(cellKey({ row, column }));
  const total = (row) => columns.reduce((sum, _, column) => sum + (at(row, column)?.n ?? 0), 0);
  const shade = (cell) => cell && `--colour: ${data.palette[cell.right ? 0 : 3]}; --strength: ${Math.round(6 + 44 * Math.sqrt(cell.n / total(cell.row)))}%`;
  // Where the columns are the rows again and their names would not fit a sheet of paper, numbers stand for them.
  const numbered = String(rows) === String(columns) && 8 * columns.join("  ").length > Math.min(byId("confusion").clientWidth, PAPER_WIDTH) - ROW_NAME_WIDTH
    && columns.some((name) => name.length > 3);
  const number = (place) => make("span", { class: "number" }, `#${place + 1}`);
  return table({
    title,
    file: "predictions",
    about: numbered && "Each column has the number of the row that names it.",
    kind: "grid",
    rows: [...rows.keys()],
    first: MOST_COLUMNS,
    columns: [
      { name: corner, cell: (row) => [numbered && [number(row), " "], own(rows[row])], csv: [[corner, (row) => rows[row]]] },
      ...columns.map((name, column) => ({
        name: numbered ? make("span", { title: name }, number(column)) : own(name),
        kind: "count",
        style: (row) => shade(at(row, column)),
        cell: (row) => (at(row, column) ? cellLink(at(row, column)) : 0),
        csv: [[name, (row) => at(row, column)?.n ?? 0]],
      })),
    ],
  });
}

function cellList({ corner, across, rows, columns, cells }) {
  const named = (name, text) => ({ name, cell: (cell) => own(text(cell)), csv: [[name, text]] });
  return table({
    title: "What was predicted, with the most common mistakes first",
    file: "predictions",
    kind: "pairs stacked",
    rows: [...cells].sort((a, b) => a.right - b.right || b.n - a.n),
    first: 15,
    columns: [
      named(corner, (cell) => rows[cell.row]),
      named(across, (cell) => columns[cell.column]),
      { name: "Documents", kind: "figure", cell: cellLink, csv: [["Documents", (cell) => cell.n]] },
    ],
  });
}

function drawCalibration(bins) {
  const ticks = [0, 0.25, 0.5, 0.75, 1];
  const axis = (name) => ({ name, ticks, format: tickPercent });
  const fullest = Math.max(...bins.map(([, , size]) => size));
  fill(byId("calibration-plot"), chart(widthIn(byId("calibration-plot"), 440), 280, axis("how sure the model was"), axis("how often it was right"), (x, y) => [
    make("line", { class: "guide", x1: x(0), y1: y(0), x2: x(1), y2: y(1) }),
    bins.map(([sure, right, size]) => make("circle", { cx: x(sure), cy: y(right), r: 2.5 + 9 * Math.sqrt(size / fullest), fill: data.palette[0], opacity: 0.8 })),
  ]));
  fill(byId("calibration-table"), table({
    title: "The dots as numbers",
    file: "calibration",
    rows: bins,
    columns: [plainColumn("How sure", ([sure]) => sure, percent), plainColumn("How often right", ([, right]) => right, percent), plainColumn("Documents", ([, , size]) => size, whole)],
  }));
}
