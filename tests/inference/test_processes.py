"""Every part across two processes, whose shares differ in their covariates, targets and words."""

import ipaddress
import pickle
import socket
import subprocess
import sys

import numpy as np
import pytest
import two_shares
from numpy.testing import assert_allclose
from sklearn.metrics import r2_score

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def found(tmp_path_factory):
    # JAX's CPU collectives listen on the address that the host's name resolves to.
    if not ipaddress.ip_address(socket.gethostbyname(socket.gethostname())).is_loopback:
        pytest.skip("the host's name does not resolve to loopback")
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{probe.getsockname()[1]}"
    folder, script = tmp_path_factory.mktemp("shares"), [sys.executable, two_shares.__file__]
    workers = [subprocess.Popen([*script, r, address, folder, *two_shares.CASES]) for r in "01"]
    try:
        assert [worker.wait(timeout=600) for worker in workers] == [0, 0]
    finally:
        for worker in workers:
            worker.kill()
    return [pickle.loads((folder / rank).read_bytes()) for rank in "01"]


def test_two_processes_fit_every_part_as_one_does(found):
    for case in two_shares.CASES:
        first, second = (each[case] for each in found)
        for name in first:
            assert_allclose(first[name], second[name], 1e-5, 1e-6, err_msg=f"{case}: {name}")
        if case == "default":
            # Each process draws its own folds and batches, so no single one takes the same steps.
            assert r2_score(two_shares.NUMBER, first["predictions"]) > 0.8
            assert first["passage_weight"] > 0
            continue
        whole = two_shares.fitted(case, np.arange(two_shares.N), sharded=False)
        for name in whole:
            assert_allclose(first[name], whole[name], 1e-3, 1e-2, err_msg=f"{case}: {name}")
