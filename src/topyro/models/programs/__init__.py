"""The NumPyro programs and guides, assembled from the parts."""
