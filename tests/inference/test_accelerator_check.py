"""The script that checks an accelerator, on the CPU, and what lets workers share a GPU."""

import os
import subprocess
import sys
from pathlib import Path

import jax
import numpy as np
import pytest
from joblib.externals import loky

import topyro
from topyro.kernels.sampling import draws

STUDIES = Path(__file__).parents[2] / "inference"
PREALLOCATE = "XLA_PYTHON_CLIENT_PREALLOCATE"


@pytest.mark.slow
def test_the_check_runs_small_with_few_packages(tmp_path, monkeypatch):
    for name in ("arviz", "chardet", "click", "formulaic", "matplotlib", "platformdirs", "regex"):
        (tmp_path / f"{name}.py").write_text("raise ModuleNotFoundError")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    command = [sys.executable, STUDIES / "accelerator_check.py", "--small"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    assert done.stdout.count("M tokens/s") == 3


@pytest.mark.slow
def test_the_check_fails_on_products_rounded_as_in_tf32(monkeypatch, capsys):
    monkeypatch.syspath_prepend(STUDIES)
    import accelerator_check

    def rounded(subscripts, *operands):
        return np.einsum(subscripts, *(np.float16(each).astype("f4") for each in operands))

    monkeypatch.setattr(accelerator_check.arithmetic, "contract", rounded)
    assert accelerator_check.main(["--small", "kernels"]) == 1
    failed = [line for line in capsys.readouterr().out.splitlines() if "False" in line]
    assert [line.split("|")[1].strip() for line in failed] == ["matrix product"]


def test_an_accelerator_draws_the_same_gammas_in_one_loop(monkeypatch):
    arguments = np.uint32([1, 2]), np.geomspace(0.01, 100, 5000, dtype="f4")
    for platform, n_loops in (("cpu", 2), ("cuda", 1)):
        exported = jax.export.export(jax.jit(draws.log_gamma_draws), platforms=[platform])
        assert exported(*arguments).mlir_module().count("stablehlo.while") == n_loops
    expected = draws.log_gamma_draws(*arguments)
    monkeypatch.setattr(jax.lax, "platform_dependent", lambda x, cpu, default: default(x))
    np.testing.assert_allclose(draws.log_gamma_draws(*arguments), expected, rtol=1e-5, atol=1e-5)


@pytest.mark.slow
@pytest.mark.parametrize(
    "model", [topyro.LDA(), topyro.LogisticLDA(), topyro.SupervisedLDA()], ids=repr
)
def test_a_worker_turns_preallocation_off_before_jax_starts(model, monkeypatch):
    def fit_until_jax_starts():
        from jax._src import xla_bridge

        xla_bridge._init_backend = lambda name: sys.exit(f"at the start: {os.getenv(PREALLOCATE)}")
        model.fit(np.eye(40), np.arange(40) % 2)

    monkeypatch.delenv(PREALLOCATE, raising=False)
    with loky.ProcessPoolExecutor(1) as pool, pytest.raises(SystemExit, match="start: false"):
        pool.submit(fit_until_jax_starts).result()
