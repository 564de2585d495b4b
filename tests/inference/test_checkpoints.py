import signal
import subprocess
import sys
from pathlib import Path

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


# Its second argument is the iteration at which the process kills itself.
FIT = """
import itertools, os, signal, sys
import numpy as np
import topyro
from toy_data import labelled_counts
from tqdm import tqdm

folder, last, turns = sys.argv[1], int(sys.argv[2]), itertools.count(1)
tqdm.update = lambda bar: next(turns) == last and os.kill(os.getpid(), signal.SIGKILL)
X, _ = labelled_counts()
model = topyro.LDA(6, inference=topyro.VariationalEM(max_iter=8, tol=0), random_state=0)
resumed = model.set_params(checkpoint=folder).fit(X).components_
assert next(turns) <= 8
np.testing.assert_array_equal(resumed, model.set_params(checkpoint=None).fit(X).components_)
"""


@pytest.mark.slow
def test_a_killed_fit_resumes_to_the_same_result(tmp_path):
    for last, status in (("4", -signal.SIGKILL), ("0", 0)):
        command = [sys.executable, "-c", FIT, tmp_path, last]
        assert subprocess.call(command, timeout=300, cwd=Path(__file__).parents[1]) == status


def test_other_data_does_not_resume_from_a_checkpoint(tmp_path, monkeypatch):
    clock = Interrupter(monkeypatch)
    clock.limit = 3
    with pytest.raises(KeyboardInterrupt):
        quick("lda-em", checkpoint=tmp_path).fit(X)
    other = quick("lda-em", checkpoint=tmp_path).fit(X * 2)
    assert_array_equal(other.components_, quick("lda-em").fit(X * 2).components_)
    assert len(list(tmp_path.iterdir())) == 1
