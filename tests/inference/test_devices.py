import ipaddress
import re
import socket
import subprocess
import sys
from pathlib import Path

import jax
import numpy as np
import pytest
from toy_data import N_WORDS, labelled_counts

from topyro import Corpus, LogisticModel, SoftmaxHead, UnitSphereHead
from topyro.corpus.tiles import tile_corpus, tile_shape
from topyro.kernels.labels import AllowedTopics
from topyro.kernels.topic_maps import BlockMap, DenseMap, IdentityMap
from topyro.kernels.variational import e_step, evidence, m_step, unit_centres
from topyro.kernels.variational.mean_field import DirichletPrior
from topyro.models.parts.proportions import Counted

TESTS = Path(__file__).parent.parent

FOUR_DEVICES = """
import jax
jax.config.update("jax_num_cpu_devices", 4)
import numpy as np
from quick_models import quick
from toy_data import labelled_counts
from topyro import VariationalEM

X, y = labelled_counts(400)
for name in ("logistic-published", "disc-em"):
    methods = [VariationalEM(sharded=s, max_iter=5, tol=0, learn_prior=True) for s in (False, True)]
    one, four = (quick(name, inference=method).fit(X, y) for method in methods)
    np.testing.assert_allclose(four.components_, one.components_, atol=1e-5)
    np.testing.assert_allclose(four.predict_proba(X), one.predict_proba(X), atol=1e-3)

new = labelled_counts(3000, seed=1)
for name in ("logistic-constrained", "disc-constrained"):
    one, four = (quick(name, inference__sharded=s).fit(X, y).score(*new) for s in (False, True))
    assert four > max(one - 0.01, 0.9), (one, four)
"""


@pytest.mark.slow
def test_four_devices_give_the_single_device_fit():
    subprocess.run([sys.executable, "-c", FOUR_DEVICES], check=True, timeout=300, cwd=TESTS)


@pytest.mark.slow
def test_two_processes_give_the_single_device_fit():
    # JAX's CPU collectives listen on the address that the host's name resolves to.
    if not ipaddress.ip_address(socket.gethostbyname(socket.gethostname())).is_loopback:
        pytest.skip("the host's name does not resolve to loopback")
    example = TESTS.parent / "examples" / "two_processes.py"
    printed = subprocess.check_output([sys.executable, example], text=True, timeout=300)
    assert float(printed.split("single-process topics:")[1].split()[0]) < 1e-4
    first, second = re.findall(r"accuracy ([\d.]+) and largest effect ([\d.]+)", printed)
    assert first == second
    assert abs(float(first[0]) - float(printed.split("in one process:")[1].split()[0])) <= 0.005


def kernel_calls(platform):
    slab = tile_corpus(Corpus.from_counts(*labelled_counts()), shape=tile_shape(platform)).slabs[0]
    topics, prior, steps = np.ones((N_WORDS, 6), "f4"), np.ones(6, "f4"), np.int32(3)
    wide, wider = np.ones((N_WORDS, 8), "f4"), np.ones((N_WORDS, 10), "f4")
    plain, of_sources = DirichletPrior(prior), DirichletPrior(prior[:4])
    rows, labels = np.ones((5, 6), "f4"), np.arange(5) % 3
    kinds = [None, AllowedTopics(np.ones((4, 6), bool))]
    for head in (UnitSphereHead(), SoftmaxHead(power=0.5)):
        model = LogisticModel(n_words=N_WORDS, n_topics=6, n_classes=3, head=head)
        kinds.append(model.labels(model.outcome.initial(None, Counted(rows, labels, None, {}))))
    for kind in kinds:
        yield lambda kind=kind: e_step.expect_slab(
            slab, wide, wide, plain, steps, kind, IdentityMap(1, 0, 6)
        )
    yield lambda: e_step.expect_slab(slab, wider, wider, of_sources, steps, None, BlockMap(3, 1, 3))
    yield lambda: e_step.infer_slab(slab, topics, plain, steps)
    yield lambda: m_step.update_topics(topics, 0.1)
    yield lambda: m_step.update_prior(prior, -prior)
    yield lambda: unit_centres.centre_directions(rows[:3], rows, labels, prior[:5])
    dense = DenseMap(BlockMap(3, 1, 3).dense())
    yield lambda: dense.unstacked(dense.stacked(topics)[0], topics)
    for T in (BlockMap(3, 1, 3), dense):
        for name in ("left_to_right", "bound"):
            yield lambda T=T, name=name: evidence.evidence_slab(
                slab, topics, T, of_sources, steps, name
            )


@pytest.mark.parametrize("platform", ["cuda", "tpu"])
def test_every_mean_field_kernel_lowers_at_full_precision(platform):
    for call in kernel_calls(platform):
        text = jax.export.export(jax.jit(call), platforms=[platform])().mlir_module()
        assert "callback" not in text
        assert all("HIGHEST" in line for line in text.splitlines() if "dot_general %" in line)
