"""A made-up encoder that knows the themes of `toy_texts`, and words for them that no text has."""

import re
import zlib

import numpy as np
from toy_texts import WORDS

WIDTH = 16
THEMES = tuple(dict.fromkeys(word[:-1] for word in WORDS))
SYNONYMS = ("brush", "judge", "surf", "morning", "street", "dinner")


def noise(texts):
    """Vectors that follow from a text, and say nothing of it."""
    seeds = (zlib.crc32(text.encode()) for text in texts)
    return np.array([np.random.default_rng(seed).normal(size=WIDTH) for seed in seeds])


def encode(texts):
    vectors = 0.05 * noise(texts)
    for vector, text in zip(vectors, texts, strict=True):
        words = re.findall(r"[a-z]+", text.lower())
        found = [words.count(a) + words.count(b) for a, b in zip(THEMES, SYNONYMS, strict=True)]
        vector[: len(found)] += np.array(found) / max(np.linalg.norm(found), 1)
    return vectors


class Counting:
    """`encode` as an object, which notes what it is asked."""

    def __init__(self):
        self.seen = []

    def encode(self, texts):
        self.seen += texts
        return encode(texts)
