"""NumPyro programs and guides, heads, transforms and simulation."""
