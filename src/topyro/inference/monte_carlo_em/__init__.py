"""Monte Carlo EM for DiscLDA's T. Start at `method`."""
