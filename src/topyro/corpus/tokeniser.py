"""Released pickles name the tokeniser by this module."""

from topyro.text.tokeniser import Tokeniser

__all__ = ["Tokeniser"]
