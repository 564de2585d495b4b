if (data.classes.length) startClasses();
else if (data.effects?.rows.length) fill(byId("slopes"), slopesTable(data.effects.rows, "differences"));
if (data.effects?.drivers) fill(byId("drivers"), driversTable(data.effects.drivers.rows, "drivers"));
startTopics();
if (data.trend) startTrend();
if (data.by) startGroups();
if (data.wording?.rows.length) startWording();
if (data.correlations?.rows.length) startCorrelations();
startMap();
startDocuments();
if (data.grid) startMistakes();
if (data.curves.length) startCurves();
fill(byId("settings"), table({
  title: "Settings",
  file: "settings",
  kind: "stacked",
  rows: data.settings,
  columns: ["Setting", "Value"].map((name, i) => ({ name, cell: (row) => make("code", {}, breakable(row[i])), csv: [[name, (row) => row[i]]] })),
}));
startDetails();
startPrinting();
startAddress();
