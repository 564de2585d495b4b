"""The No-U-Turn sampler."""

from topyro.inference.nuts.method import NUTS

__all__ = ["NUTS"]
