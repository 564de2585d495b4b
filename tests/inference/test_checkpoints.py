import pytest
from numpy.testing import assert_array_equal
from quick_models import quick
from toy_data import labelled_counts
from tqdm import tqdm

X, Y = labelled_counts()


class Interrupter:
    """Counts finished iterations, and presses Ctrl-C after `limit` of them."""

    def __init__(self, monkeypatch):
        self.count, self.limit = 0, None
        monkeypatch.setattr(tqdm, "update", lambda bar: self.tick())

    def tick(self):
        self.count += 1
        if self.count == self.limit:
            raise KeyboardInterrupt


@pytest.mark.parametrize(
    "name", ["logistic-published", "disc-em", "lda-gibbs", "lda-svi", "logistic-constrained"]
)
def test_an_interrupted_fit_resumes_to_the_same_result(name, tmp_path, monkeypatch):
    clock = Interrupter(monkeypatch)
    whole = quick(name).fit(X, Y)
    total = clock.count
    clock.count, clock.limit = 0, total - 2
    model = quick(name, checkpoint=tmp_path)
    with pytest.raises(KeyboardInterrupt):
        model.fit(X, Y)
    assert not hasattr(model, "components_") and list(tmp_path.iterdir())

    clock.count, clock.limit = 0, None
    model.fit(X, Y)
    assert clock.count < total
    assert_array_equal(model.transform(X), whole.transform(X))
    assert model.history_ == whole.history_
    assert not list(tmp_path.iterdir())


def test_other_data_does_not_resume_from_a_checkpoint(tmp_path, monkeypatch):
    clock = Interrupter(monkeypatch)
    clock.limit = 3
    with pytest.raises(KeyboardInterrupt):
        quick("lda-em", checkpoint=tmp_path).fit(X)
    other = quick("lda-em", checkpoint=tmp_path).fit(X * 2)
    assert_array_equal(other.components_, quick("lda-em").fit(X * 2).components_)
    assert len(list(tmp_path.iterdir())) == 1
