if (data.classes.length) startClasses();
startTopics();
startMap();
startDiagnostics();
