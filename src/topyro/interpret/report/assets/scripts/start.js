if (data.classes.length) startClasses();
else if (data.effects?.rows.length) fill(byId("slopes"), slopesTable(data.effects.rows));
startTopics();
if (data.trend) startTrend();
if (data.by) startGroups();
startMap();
startDocuments();
if (data.grid) startMistakes();
if (data.curves.length) startCurves();
fill(byId("settings"), table({
  title: "Settings",
  file: "settings",
  rows: data.settings,
  columns: ["Setting", "Value"].map((name, i) => ({ name, cell: (row) => make("code", {}, row[i]), csv: [[name, (row) => row[i]]] })),
}));
startPrinting();
startAddress();
