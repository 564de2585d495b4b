// Real tables, each with a download that is safe in a spreadsheet.

const FORMULA_START = /^(?:[\t\n]|\s*[-+=@\uff0d\uff0b\uff1d\uff20])/;
const SIGNED_NUMBER = /^[-+](?:\d+(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d+)?$/;

// The rule of the command line's tables: what a spreadsheet would run gets a leading apostrophe.
function csvCell(value) {
  if (typeof value !== "string") return value ?? "";
  const text = value.replace(/\r\n?/g, "\n");
  const inert = FORMULA_START.test(text) && !SIGNED_NUMBER.test(text) ? `'${text}` : text;
  return `"${inert.replaceAll('"', '""')}"`;
}

function download(name, lines) {
  // Without the byte order mark, Excel reads UTF-8 as another encoding.
  const text = `\ufeff${lines.map((line) => line.map(csvCell).join(",")).join("\r\n")}\r\n`;
  const href = URL.createObjectURL(new Blob([text], { type: "text/csv;charset=utf-8" }));
  make("a", { href, download: `${name}.csv` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

// A column has a `name`, a `cell` for the page, and `csv`: pairs of a heading and a plain value.
// `file` names the download, and the table in an address.
// The first column names the row. Rows past `first` wait behind a button, and are printed unless `brief`.
// If that column has `topic`, the rows of leftovers go last, under their heading.
function table({ title, about, file, columns, rows: given, first = Infinity, kind = "", brief = false }) {
  const line = (row) => make("tr", {}, columns.map((column, i) =>
    make(i ? "td" : "th", { scope: i ? undefined : "row", class: column.kind, style: column.style?.(row) }, column.cell(row))));
  const topicOf = columns[0].topic ?? (() => ({ leftover: false }));
  const rows = leftoversLast(given, topicOf);
  const heading = () => make("tr", {}, make("th", { class: "leftovers", colspan: columns.length }, data.leftoverHeading));
  const lines = (n) => underHeading(rows.slice(0, n), topicOf, line, heading);
  const body = make("tbody", {}, lines(first));
  const fields = columns.flatMap((column) => column.csv);
  const save = () => download(file, [fields.map(([name]) => name), ...rows.map((row) => fields.map(([, value]) => value(row)))]);
  const names = [`Show all ${whole(rows.length)} rows`, "Show fewer rows"];
  return make("div", { class: `table ${kind}`, "data-file": file, tabindex: -1 },
    make("h4", {}, title),
    about && note(about),
    make("div", { class: "frame" },
      make("table", { "aria-label": title },
        make("thead", {}, make("tr", {}, columns.map((column) => make("th", { scope: "col", class: column.kind }, column.name)))),
        body)),
    make("div", { class: "actions" },
      rows.length > first && expandButton(file, brief ? "rest" : "rest printed", names, (open) => fill(body, lines(open ? Infinity : first))),
      make("button", { class: "download", "aria-label": `Download CSV: ${title}`, click: save }, "Download CSV")));
}

const plainColumn = (name, value, format = String) =>
  ({ name, kind: "figure", cell: (row) => (value(row) === null ? "" : format(value(row))), csv: [[name, value]] });

const wordColumn = (word) => ({ name: "Word", cell: (row) => wordLink(word(row)), csv: [["Word", word]] });

const topicColumn = (topic) => ({
  name: "Topic",
  topic,
  cell: (row) => topicLink(topic(row)),
  csv: [["Topic", (row) => topic(row).number], ["Name", (row) => topic(row).name], ["Words", (row) => topicWords(topic(row), 0, 8)],
    ...(hasLeftovers ? [["Role", (row) => (topic(row).leftover ? "leftover" : "theme")]] : [])],
});

const classColumn = (item) =>
  ({ name: capital(noun), cell: (row) => classLink(item(row)), csv: [[capital(noun), (row) => item(row).name]] });

// Bars hold no text and stay in line, so that a copied table keeps one row on each line.
const track = (colour, ...marks) => make("span", { class: "track", style: tint(colour), "aria-hidden": true }, marks);

function barColumn(name, rows, value, colour) {
  const longest = Math.max(...rows.map(value)) || 1;
  return {
    name,
    kind: "barred",
    cell: (row) => [track(colour(row), make("span", { style: `width: ${(100 * value(row)) / longest}%` })), percent(value(row))],
    csv: [[name, value]],
  };
}
