import ipaddress
import signal
import socket
import subprocess
import sys
from pathlib import Path

import pytest
from numpy.testing import assert_array_equal
from quick_models import quick
from toy_data import labelled_counts

from topyro.inference.runtime import loop

X, Y = labelled_counts()


class Interrupter:
    """Counts finished iterations, and presses Ctrl-C after `limit` of them."""

    def __init__(self, monkeypatch):
        self.count, self.limit = 0, None
        monkeypatch.setattr(loop, "_show", lambda *_: self.tick())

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
    clock.count, clock.limit = 0, max(total - 2, 1)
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
from topyro.inference.runtime import loop

folder, last, turns = sys.argv[1], int(sys.argv[2]), itertools.count(1)
loop._show = lambda *_: next(turns) == last and os.kill(os.getpid(), signal.SIGKILL)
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


# One of two processes. Each fit is interrupted, its files are put out of step, and it is run again.
SHARDED = """
import itertools, sys
from pathlib import Path
import jax, numpy as np, pytest, topyro
from toy_data import labelled_counts
from topyro.inference.runtime import checkpoints, loop

rank, address, folder = int(sys.argv[1]), sys.argv[2], Path(sys.argv[3])
jax.distributed.initialize(
    address, 2, rank, coordinator_bind_address=address, initialization_timeout=120
)
X, _ = labelled_counts(seed=rank)

def fit(X, stop=None, **params):
    turns = itertools.count(1)
    def update(*_):
        if next(turns) == stop:
            raise KeyboardInterrupt
    loop._show = update
    topics = model.set_params(**{"checkpoint": folder} | params).fit(X).components_
    return topics, next(turns) - 1

def interrupt(stop):
    with pytest.raises(KeyboardInterrupt):
        fit(X, stop)

def n_iterations_saved(X):
    topics, n_iterations = fit(X)
    whole, n_in_all = fit(X, checkpoint=None)
    np.testing.assert_array_equal(topics, whole)
    return n_in_all - n_iterations

model = topyro.LDA(6, inference=topyro.VariationalEM(max_iter=8, tol=0, sharded=True))
model.set_params(random_state=0)

# By its own clock, process 0 would save every iteration and process 1 only the first.
checkpoints._WORK_PER_SAVE = 1e9 * rank
interrupt(5)
assert n_iterations_saved(X) == 1

# Process 1 died before its fifth save, while both still held the fourth.
checkpoints._WORK_PER_SAVE = 0
interrupt(4)
fourth = {path: path.read_bytes() for path in folder.iterdir()}
interrupt(1)
for path in folder.iterdir() if rank else ():
    path.unlink()
for path, content in fourth.items():
    path.write_bytes(content)
assert n_iterations_saved(X) == 4
assert not list(folder.iterdir())

# The documents of process 1 have changed.
interrupt(4)
assert n_iterations_saved(X * (1 + rank)) == 0
"""


@pytest.mark.slow
def test_two_processes_resume_from_one_iteration_to_the_same_result(tmp_path):
    # JAX's CPU collectives listen on the address that the host's name resolves to.
    if not ipaddress.ip_address(socket.gethostbyname(socket.gethostname())).is_loopback:
        pytest.skip("the host's name does not resolve to loopback")
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{probe.getsockname()[1]}"
    commands = [[sys.executable, "-c", SHARDED, rank, address, tmp_path / rank] for rank in "01"]
    workers = [subprocess.Popen(command, cwd=Path(__file__).parents[1]) for command in commands]
    try:
        assert [worker.wait(timeout=300) for worker in workers] == [0, 0]
    finally:
        for worker in workers:
            worker.kill()
