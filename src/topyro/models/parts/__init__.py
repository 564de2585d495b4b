"""The four parts of a model: proportions, assignment, emissions and outcome."""
