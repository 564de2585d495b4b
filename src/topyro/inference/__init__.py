"""The inference methods: loops, convergence, chains and devices."""
