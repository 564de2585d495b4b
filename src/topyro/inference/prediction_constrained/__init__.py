"""The default method. Start at `method`; `objective` has its formulas."""
