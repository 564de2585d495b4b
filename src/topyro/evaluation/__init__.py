"""What documents that a fit has not seen say of it: scores, baselines and effects."""
