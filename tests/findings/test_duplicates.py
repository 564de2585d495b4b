import numpy as np
import pytest
from scipy import sparse
from toy_data import labelled_counts

from topyro.corpus.counts import check_counts
from topyro.corpus.duplicates import find_duplicates, linked_groups


def bags(words, n_words=5000):
    rows = np.arange(len(words)).repeat(words.shape[1])
    ones = np.ones(words.size)
    return check_counts(sparse.coo_array((ones, (rows, words.ravel())), (len(words), n_words)))


@pytest.mark.parametrize(("length", "n_changed"), [(7, 1), (100, 5)])
def test_edited_texts_are_found_in_any_order_and_no_others(length, n_changed):
    rng = np.random.default_rng(0)
    words = rng.integers(5000, size=(300, length))
    edited = np.hstack([words[:, n_changed:], rng.integers(5000, size=(300, n_changed))])
    order = rng.permutation(600)
    found = linked_groups(bags(np.vstack([words, edited])[order]))[np.argsort(order)]
    assert np.mean(found[:300] == found[300:]) > 0.97
    assert len(set(found[:300])) == 300


@pytest.mark.parametrize(
    "X",
    [
        labelled_counts(1000)[0],
        labelled_counts(300, mean_length=1000)[0],
        np.random.default_rng(0).uniform(size=(200, 3)),
        np.zeros((20, 5)),
    ],
)
def test_a_tiny_vocabulary_and_empty_documents_make_no_copies(X):
    assert find_duplicates(check_counts(X)).n_duplicates == 0


def test_a_chain_of_small_edits_is_cut_but_variants_of_one_text_are_not():
    chain = np.arange(400)[:, None] + np.arange(20)
    variants = np.column_stack([np.tile(np.arange(1000, 1019), (100, 1)), np.arange(2000, 2100)])
    others = np.random.default_rng(0).integers(5000, size=(500, 20))
    found = linked_groups(bags(np.vstack([chain, variants, others])))
    assert np.bincount(found[:400]).max() <= 10
    assert len(set(found[400:500])) == 1


def test_copies_join_groups_but_a_commonplace_text_does_not():
    words = np.random.default_rng(0).integers(5000, size=(6, 30))
    words[2], words[4:] = words[1], 7
    found = linked_groups(bags(words), ["a", "a", "b", "b", "c", "d"])
    assert len(set(found[:4])) == 1
    assert len(set(found)) == 3


def test_copies_and_their_disagreements_are_counted():
    copies = find_duplicates(check_counts(np.eye(3)[[0, 0, 0, 1, 1, 2]]))
    labels = np.array([0, 0, 1, -1, 1, 0])
    assert (copies.n_duplicates, copies.count_disagreeing(labels, labels >= 0)) == (3, 1)


@pytest.mark.parametrize(
    ("groups", "message"),
    [([1, 2], "3 documents"), (["a", None, "b"], "first at row 1"), ([1, 2, np.nan], "missing")],
)
def test_bad_groups_are_refused(groups, message):
    with pytest.raises(ValueError, match=message):
        linked_groups(check_counts(np.eye(3)), groups)


def filled_in(rng, n_templates, n_each, length, n_free):
    words = rng.integers(5000, size=(n_templates, length)).repeat(n_each, axis=0)
    free = rng.permuted(np.tile(np.arange(length) < n_free, (len(words), 1)), axis=1)
    words[free] = rng.integers(5000, size=free.sum())
    return words


@pytest.mark.parametrize(
    ("n_templates", "n_each", "length", "n_free"),
    [(6, 400, 30, 1), (2, 300, 30, 7), (40, 25, 40, 10), (100, 10, 24, 6)],
)
def test_each_template_is_one_family_and_takes_in_no_other_text(
    n_templates, n_each, length, n_free
):
    rng = np.random.default_rng(0)
    words = filled_in(rng, n_templates, n_each, length, n_free)
    found = linked_groups(bags(np.vstack([words, rng.integers(5000, size=(300, length))])))
    families = found[:-300].reshape(n_templates, n_each)
    assert (families == families[:, :1]).all()
    assert len(set(found)) == n_templates + 300


def test_a_shared_opening_makes_no_family():
    words = np.random.default_rng(0).integers(5000, size=(600, 24))
    words[:100, :9] = words[0, :9]
    assert find_duplicates(bags(words)).n_duplicates == 0


@pytest.mark.parametrize("length", [8, 20, 200])
def test_texts_of_one_narrow_topic_make_no_family(length):
    rng = np.random.default_rng(0)
    words = 30 * rng.integers(20, size=(1000, 1)) + rng.integers(30, size=(1000, length))
    assert np.bincount(linked_groups(bags(words))).max() < 5
