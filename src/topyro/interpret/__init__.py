"""Tables, explanations, plots and the report."""
