"""Which words shape the factorisation that topics start from."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse

from topyro.corpus.documents import Corpus
from topyro.inference.starts import factorised_counts


@pytest.mark.parametrize(("n_classes", "forms_part"), [(2, True), (1, False)])
def test_function_words_part_the_topics_of_a_class_but_not_themes(n_classes, forms_part):
    # All texts have the same two content words, and one of two function words.
    table = np.tile([[9, 0, 1, 1]] * 3 + [[0, 9, 1, 1]] * 2, (8, 1))
    plain = Corpus.without_labels(sparse.csr_array(table, dtype=np.float32))
    labels, topicality = np.arange(40, dtype=np.int32) // 20, np.float32([0, 0, 1, 1])
    corpus = replace(plain, labels=labels, n_classes=2, topicality=topicality)
    allowed = np.eye(n_classes, dtype=bool).repeat(2, axis=1)
    first, second = factorised_counts(corpus, allowed)[:2, :2]
    assert (np.ptp(first / (first + second)) > 0.5) == forms_part
