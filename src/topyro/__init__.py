"""Supervised topic models on JAX and NumPyro."""
