"""From a fitted model to what a person acts on: names, decisions and doubtful labels."""
