"""The priors on proportions and on topics, where they are more than one number."""
