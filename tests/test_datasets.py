import re
import subprocess
import sys
import warnings
from collections import Counter

import numpy as np
import pytest
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.naive_bayes import MultinomialNB

from topyro.datasets import load_scipy_docstrings


@pytest.fixture(scope="module")
def corpus():
    return load_scipy_docstrings()


def test_has_about_a_thousand_distinct_documents_in_seven_classes(corpus):
    assert 900 < len(corpus.texts) < 1400
    assert len(set(corpus.texts)) == len(corpus.texts) == len(corpus.labels) == len(corpus.names)
    assert len(set(corpus.labels)) == 7
    assert corpus.labels[corpus.names.index("scipy.linalg.svd")] == "linalg"


def test_no_text_names_its_class(corpus):
    for text, label in zip(corpus.texts, corpus.labels, strict=True):
        assert not re.search(rf"\b(scipy|{label})\b", text, re.IGNORECASE)


def test_generated_boilerplate_is_gone(corpus):
    lines = Counter(line for text in corpus.texts for line in set(text.splitlines()))
    assert lines["    Inverse survival function (inverse of ``sf``)."] == 0


def test_loads_the_same_again_without_warnings(corpus):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        again = load_scipy_docstrings()
    assert again.texts == corpus.texts
    np.testing.assert_array_equal(again.labels, corpus.labels)


def test_the_classes_can_be_told_apart(corpus):
    counts = CountVectorizer().fit_transform(corpus.texts)
    folds = StratifiedKFold(3, shuffle=True, random_state=0)
    assert cross_val_score(MultinomialNB(), counts, corpus.labels, cv=folds).mean() > 0.85


@pytest.mark.slow
def test_every_process_gets_the_same_texts():
    code = "from topyro.datasets import load_scipy_docstrings as load; print(ascii(load().texts))"
    other = subprocess.check_output([sys.executable, "-c", code], text=True)
    assert other.strip() == ascii(load_scipy_docstrings().texts)
