"""Released pickles name the head by this module."""

from topyro.models.heads.mixture import GaussianMixtureHead

__all__ = ["GaussianMixtureHead"]
