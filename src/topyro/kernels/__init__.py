"""Pure JAX functions on arrays: one for each equation."""
