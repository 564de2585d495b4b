from topyro.interpret.report.targets.classes import OneClass as Number
