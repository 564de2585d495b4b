"""Fit one model from two processes on this machine. Each holds only its own documents."""

import socket
import subprocess
import sys

import jax
import numpy as np

from topyro import LogisticLDA, PredictionConstrained, VariationalEM, interpret

N_PROCESSES = 2


def load_share(rank, size=None):
    """Stands in for reading this process's own file. All shares use one vocabulary."""
    topics = np.random.default_rng(0).dirichlet(np.full(60, 0.1), 6)
    rng = np.random.default_rng([1, rank])
    labels = rng.integers(3, size=size or 200 + 100 * rank)
    mixtures = [rng.dirichlet(0.2 + 3 * np.eye(6)[label]) @ topics for label in labels]
    return rng.multinomial(50, mixtures), labels


def fit(X, y, sharded):
    method = VariationalEM(sharded=sharded, max_iter=10, tol=0)
    return LogisticLDA.as_published(6, inference=method, random_state=0).fit(X, y, classes=range(3))


def fit_default(X, y, sharded):
    method = PredictionConstrained(sharded=sharded)
    return LogisticLDA(8, inference=method, random_state=0).fit(X, y, classes=range(3))


def work(rank, port):
    address = f"127.0.0.1:{port}"
    jax.distributed.initialize(
        address, N_PROCESSES, rank, coordinator_bind_address=address, initialization_timeout=120
    )
    model = fit(*load_share(rank), sharded=True)
    if rank == 0:
        shares = zip(*map(load_share, range(N_PROCESSES)), strict=True)
        everything = [np.concatenate(parts) for parts in shares]
        alone = fit(*everything, sharded=False)
        difference = np.abs(model.components_ - alone.components_).max()
        print(f"largest difference from the single-process topics: {difference:.1e}")
    default = fit_default(*load_share(rank), sharded=True)
    X, y = load_share(N_PROCESSES, 4000)
    estimates = interpret.effects(default)["estimate"]
    print(
        f"accuracy {default.score(X, y):.4f} and largest effect {estimates.max():.6f}", flush=True
    )
    if rank == 0:
        print(f"in one process: {fit_default(*everything, sharded=False).score(X, y):.4f}")


def launch():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = str(probe.getsockname()[1])
    workers = [
        subprocess.Popen([sys.executable, __file__, str(r), port]) for r in range(N_PROCESSES)
    ]
    try:
        return max(abs(worker.wait(timeout=240)) for worker in workers)
    finally:
        for worker in workers:
            worker.kill()


if __name__ == "__main__":
    sys.exit(work(*map(int, sys.argv[1:])) if sys.argv[1:] else launch())
