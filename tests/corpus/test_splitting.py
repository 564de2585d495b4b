import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from topyro.corpus.splitting import assign_folds, hold_out, hold_out_by_content
from topyro.targets.numbers import Numbers
from topyro.targets.tags import Tags


@given(st.integers(0, 10**6), st.integers(1, 200), st.integers(1, 200), st.floats(0, 0.5))
def test_no_split_parts_a_group_or_takes_a_whole_class(seed, size, n_groups, share):
    rng = np.random.default_rng(seed)
    strata, groups = rng.integers(-1, 5, size), rng.integers(n_groups, size=size)
    marks = rng.integers(2**64, size=size, dtype=np.uint64)
    held = hold_out(rng, strata, share, groups=groups)
    aside = hold_out_by_content(marks, strata, share, groups)
    for side in (held, aside, assign_folds(rng, strata, 4, groups)):
        assert len(set(zip(groups, side, strict=True))) == len(set(groups))
    for side in (held, aside):
        assert set(strata[~side]) - {-1} == set(strata) - {-1}


def test_a_split_by_content_is_balanced_and_barely_moves_with_the_corpus():
    rng = np.random.default_rng(0)
    strata, marks = (
        rng.choice(3, 2000, p=[0.8, 0.15, 0.05]),
        rng.integers(2**64, size=2000, dtype="u8"),
    )
    aside = hold_out_by_content(marks, strata, 0.2)
    assert np.abs(np.bincount(strata[aside]) - 0.2 * np.bincount(strata)).max() <= 1
    rows = rng.permutation(2000)[:1800]
    assert np.mean(hold_out_by_content(marks[rows], strata[rows], 0.2) == aside[rows]) > 0.98


def test_numbers_and_tags_sort_documents_into_classes():
    numbers = np.array([5, 1, np.nan, 3, 2, 6, 4], "f4")
    assert Numbers.cut(numbers).strata(numbers).tolist() == [2, 0, -1, 1, 0, 2, 1]
    mostly_top = np.array([0, 1, 1, 1, 1], "f4")
    assert Numbers.cut(mostly_top).strata(mostly_top).tolist() == [0, 1, 1, 1, 1]
    tags = np.array([[1, 1], [1, 0], [0, 0], [np.nan, np.nan]], "f4")
    assert Tags().strata(tags).tolist() == [1, 0, 2, -1]
    assert Tags().membership(tags, 2).toarray().tolist() == [[1, 1, 0, 0], [1, 0, 0, 0]]
