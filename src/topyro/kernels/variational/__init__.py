"""Mean-field updates, and the estimates of evidence that are built on them."""
