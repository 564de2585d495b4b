"""Whether this machine's accelerator computes what its CPU does, and how fast.

    python inference/accelerator_check.py [--small] [kernels] [methods] [speed]

It needs only JAX, NumPyro, optax, scikit-learn and pandas, and `PYTHONPATH=src`. The corpora are
simulated. The CPU's answers come from processes that see no accelerator, so they use the CPU's
layouts too. The exit status is 1 if any check fails. Without an accelerator it compares the CPU
with itself, which tests only this script: give `--small` there.
"""

import importlib
import multiprocessing
import sys
import time
import warnings
from concurrent.futures import ProcessPoolExecutor, as_completed
from unittest import mock

import jax
import joblib
import numpy as np
from measuring import print_table, timed
from scipy import sparse
from sklearn.base import clone, is_classifier

# A borrowed machine may lack these. topyro imports them for texts and files, and here are none.
for package in ("chardet", "platformdirs", "regex"):
    try:
        importlib.import_module(package)
    except ImportError:
        sys.modules[package] = mock.MagicMock()

# ruff: noqa: E402
import topyro
from topyro import LDA, DiscLDA, LogisticLDA, SupervisedLDA, diagnostics
from topyro.corpus import tiles
from topyro.corpus.tokens import TokenShape, lockstep_shape
from topyro.inference import runtime
from topyro.inference.gibbs.sweeps import Sweeps, model_priors
from topyro.inference.passes import Pass
from topyro.inference.prediction_constrained.batches import batch_shape
from topyro.inference.runtime.workers import Threads
from topyro.kernels import arithmetic
from topyro.kernels.sampling import draws
from topyro.kernels.topic_maps import IdentityMap
from topyro.kernels.variational import mean_field
from topyro.models.parts.head_outcome import ClassOutcome

N_CLASSES, N_TOPICS, N_STEPS = 4, 8, 20
# Relative to the largest entry. Float32 sums in another order stay within it, and TF32 does not.
ROUNDING = 1e-4
# Rounding flips a draw that falls on an edge, and then others in its document.
FLIPPED_DRAWS = 0.01
# Fits whose steps differ end in different places. These are for accuracy or R², and perplexity.
SCORE_GAP, PERPLEXITY_GAP = 0.05, 0.05


def simulated(n_documents, n_words=1000, length=60, n_topics=N_TOPICS, n_classes=N_CLASSES):
    """Counts and classes. Word frequencies follow Zipf's law, as colliding indices cost time."""
    rng = np.random.default_rng(0)
    weights = rng.gamma(0.1, size=(n_topics, n_words)) / np.arange(10, n_words + 10)
    y = np.arange(n_documents) % n_classes
    shares = rng.gamma(0.1 + 2 * np.eye(n_classes, n_topics)[y])
    lengths = 1 + rng.poisson(rng.gamma(2, length / 2, n_documents))
    used = rng.multinomial(lengths, shares / shares.sum(axis=1, keepdims=True))
    rows = np.concatenate([np.arange(n_documents).repeat(each) for each in used.T])
    words = [
        rng.choice(n_words, total, p=topic / topic.sum())
        for total, topic in zip(used.sum(axis=0), weights, strict=True)
    ]
    entries = np.ones(len(rows), "f4"), (rows, np.concatenate(words))
    return sparse.csr_array(entries, (n_documents, n_words)), y


def use_cpu():
    jax.config.update("jax_platforms", "cpu")


def processes(n, start=None):
    return ProcessPoolExecutor(n, multiprocessing.get_context("spawn"), start)


def gap(found, expected):
    """The largest difference over the largest entry, in the worst of some arrays."""
    pairs = zip(jax.tree.leaves(found), jax.tree.leaves(expected), strict=True)
    return float(np.max([np.abs(a - b).max() / np.abs(b).max() for a, b in pairs]))


def share_changed(found, expected):
    return float(np.mean(~np.isclose(found, expected, rtol=ROUNDING, atol=ROUNDING)))


def pass_of(X, n_topics):
    """A function that runs one E-step over `X`."""
    topics = np.random.default_rng(0).dirichlet(np.ones(X.shape[1]), n_topics).T.astype("f4")
    prior = mean_field.DirichletPrior(np.full(n_topics, 0.1, "f4"))
    args = jax.device_put((topics, prior, None, IdentityMap(1, 0, n_topics)))
    run = Pass(Threads(), topyro.Corpus.from_counts(X), N_STEPS)
    return lambda: jax.block_until_ready(run(*args))


def sweep_of(X, y, shape, **options):
    """A function that runs one more Gibbs sweep of DiscLDA, and gives the tokens' topics."""
    corpus, rng = topyro.Corpus.from_counts(X, y), np.random.default_rng(0)
    model = topyro.DiscModel(n_words=corpus.n_words, n_classes=corpus.n_classes, **options)
    sweeps = Sweeps(model, corpus, "documents", shape)
    chain = sweeps.start(rng)

    def run():
        nonlocal chain
        chain = jax.block_until_ready(sweeps(rng, chain, model_priors(model)))
        return (topics for *_, topics in sweeps.each_token(chain))

    return run


def gradient_through_e_step(X):
    batch = topyro.as_batch(topyro.Corpus.from_counts(X))
    prior = mean_field.DirichletPrior(np.full(N_TOPICS, 0.5, "f4"))

    def loss(logits):
        entries = jax.nn.softmax(logits, axis=0)[batch.words]
        state = mean_field.coordinate_ascent(
            lambda factor: mean_field.count_topics(batch, entries, factor), prior, batch.lengths, 5
        )
        return (mean_field.mean_assignment(state.topic_counts) ** 2).sum()

    logits = np.random.default_rng(0).normal(size=(X.shape[1], N_TOPICS)).astype("f4")
    return jax.jit(jax.grad(loss))(logits)


def kernel_results(n_documents):
    """Each kernel's result on fixed inputs, with a measure of difference and its limit."""
    X, y = simulated(n_documents)
    values, key = np.geomspace(0.01, 1e3, 100_000, dtype="f4"), np.uint32([1, 2])
    matrices = np.random.default_rng(0).normal(size=(2, 256, 256)).astype("f4")
    special = arithmetic.digamma, arithmetic.log_gamma, arithmetic.exp_digamma
    exact = {
        "special functions": jax.jit(lambda x: [each(x) for each in special])(values),
        "matrix product": arithmetic.contract("ij,jk->ik", *jax.device_put(list(matrices))),
        "E-step pass": tuple(pass_of(X, N_TOPICS)()),
        "gradient through the E-step": gradient_through_e_step(X),
    }
    drawn = {"gamma draws": jax.jit(draws.log_gamma_draws)(key, values)}
    for transform in (topyro.BlockTransform(), topyro.DirichletTransform()):
        sizes = {"n_class_topics": 1, "n_shared_topics": 4}
        sweep = sweep_of(X, y, TokenShape(64, 16, 32, 4096), topic_transform=transform, **sizes)
        drawn[f"Gibbs sweep, {type(transform).__name__}"] = np.concatenate(list(sweep()))
    return {name: (jax.device_get(each), gap, ROUNDING) for name, each in exact.items()} | {
        name: (np.asarray(each), share_changed, FLIPPED_DRAWS) for name, each in drawn.items()
    }


def kernels(small):
    n_documents, rows = 100 if small else 2000, []
    with processes(1, use_cpu) as cpu:
        expected = cpu.submit(kernel_results, n_documents)
        for name, (found, measure, limit) in kernel_results(n_documents).items():
            apart = measure(found, expected.result()[name][0])
            rows.append({"": name, "from the CPU": f"{apart:.0e}", "limit": f"{limit:.0e}"})
            rows[-1]["passes"] = apart <= limit
    print_table("Kernels", rows)
    return all(row["passes"] for row in rows)


def estimators(small):
    """The slowest to compile come first."""
    em, gibbs = topyro.VariationalEM(), topyro.Gibbs(sweep="documents")
    once = {"calibrate": False}
    if small:
        return {"DiscLDA, VariationalEM": DiscLDA(1, 4, inference=em, **once)}
    learned = {"topic_transform": topyro.LearnedTransform(), **once}
    brief = topyro.MonteCarloEM(n_start_sweeps=100, n_epochs=2, max_iter=3)
    return {
        "LDA, NUTS": LDA(
            4,
            inference=topyro.NUTS(n_chains=1, n_warmup=100, n_draws=50, max_tree_depth=6),
            doc_topic_prior=1.0,
            topic_word_prior=1.0,
        ),
        "DiscLDA, MonteCarloEM": DiscLDA(1, 4, inference=brief, **learned),
        "LogisticLDA": LogisticLDA(N_TOPICS),
        "DiscLDA": DiscLDA(1),
        "SupervisedLDA": SupervisedLDA(N_TOPICS),
        "LDA": LDA(N_TOPICS),
        "LDA, LogisticNormal": LDA(N_TOPICS, prevalence=topyro.LogisticNormal()),
        "LogisticLDA, VariationalEM": LogisticLDA(N_TOPICS, inference=em, **once),
        "DiscLDA, VariationalEM": DiscLDA(1, 4, inference=em, evidence="bound", **once),
        "LogisticLDA, SVI": LogisticLDA(N_TOPICS, inference=topyro.SVI(), **once),
        "LogisticLDA, Gibbs": LogisticLDA(N_TOPICS, inference=gibbs, **once),
        "DiscLDA, Gibbs": DiscLDA(1, 4, inference=gibbs, **once),
    }


def halves(estimator, small):
    """Training and test documents. NUTS takes only a small corpus."""
    is_tiny = small or isinstance(estimator.inference, topyro.NUTS)
    X, y = simulated(400, 50) if is_tiny else simulated(4000)
    y = y if is_classifier(estimator) else y + np.random.default_rng(0).normal(0, 0.3, len(y))
    half = len(y) // 2
    return (X[:half], y[:half]), (X[half:], y[half:])


def fitted(estimator, small):
    """A fit, its proportions of the test documents, and its scores on them."""
    warnings.simplefilter("ignore", topyro.TopyroWarning)
    train, (X, y) = halves(estimator, small)
    model, seconds = timed(clone(estimator).set_params(random_state=0, n_jobs=1).fit, *train)
    score = model.score(X, y) if model.model_.n_classes else 0.0
    return model, model.transform(X), score, diagnostics.perplexity(model, X), seconds


def compared(estimator, small, expected):
    """In a worker: fit twice on the accelerator, and read with the CPU's fit there."""
    model, _, score, perplexity, seconds = fitted(estimator, small)
    again = fitted(estimator, small)
    reference, proportions, cpu_score, cpu_perplexity, _ = expected
    read = gap(reference.transform(halves(estimator, small)[1][0]), proportions)
    print(f"{estimator!r:.60} took {seconds + again[-1]:.0f} s.", file=sys.stderr, flush=True)
    memory = jax.devices()[0].memory_stats() or {}
    held = memory.get("pool_bytes", 0) / memory.get("bytes_limit", 1)
    return {
        "score": score,
        "CPU's score": cpu_score,
        "perplexity": perplexity,
        "CPU's perplexity": cpu_perplexity,
        "reads the CPU's fit": f"{read:.0e}",
        "same seed": f"{gap(again[0].components_, model.components_):.0e}",
        "first s": seconds,
        "second s": again[-1],
        "memory held": held,
        "passes": score >= cpu_score - SCORE_GAP
        and perplexity <= cpu_perplexity * (1 + PERPLEXITY_GAP)
        and read <= 10 * ROUNDING
        and held < 0.5,
    }


def methods(small):
    cases, n_workers = estimators(small), 1 if small else max(min(joblib.cpu_count() // 2, 6), 2)
    with processes(n_workers, use_cpu) as cpu, processes(n_workers) as device:
        expected = {cpu.submit(fitted, each, small): name for name, each in cases.items()}
        found = {
            expected[done]: device.submit(compared, cases[expected[done]], small, done.result())
            for done in as_completed(expected)
        }
        rows = [{"": name} | found[name].result() for name in cases]
    print_table(f"Methods, {n_workers} at a time", rows)
    return all(row["passes"] for row in rows)


def rate(run, n_tokens):
    """Millions of tokens a second: the best of three runs, after one that compiles."""
    run()
    return n_tokens / min(timed(run)[1] for _ in range(3)) / 1e6


def speed(small):
    X, y = simulated(200) if small else simulated(50_000, 30_000, 150, 80, 20)
    n_topics, usual, rows = N_TOPICS if small else 80, tiles.tile_shape(), []
    print(f"\n{len(y):,} documents, {X.sum():,.0f} tokens, {n_topics} topics. * is the default.")

    def swept(default):
        return (
            [(default, "*")] if small else [(default // 4, ""), (default, "*"), (default * 4, "")]
        )

    with runtime.running():
        for size, mark in swept(usual.n_rows):
            with mock.patch.object(tiles, "tile_shape", return_value=usual._replace(n_rows=size)):
                rows.append(
                    {
                        "rows in a tile": f"{size}{mark}",
                        "M tokens/s": rate(pass_of(X, n_topics), X.sum()),
                    }
                )
        print_table(f"An E-step pass of {N_STEPS} iterations", rows)
        shape, rows = lockstep_shape(), []
        for size, mark in swept(shape.n_lanes):
            lanes = shape._replace(n_lanes=size, n_slots=shape.n_slots * size // shape.n_lanes)
            sweep = sweep_of(X, y, lanes, n_class_topics=3, n_shared_topics=20)
            rows.append({"lanes": f"{size}{mark}", "M tokens/s": rate(sweep, X.sum())})
        print_table("A Gibbs sweep of DiscLDA(3, 20)", rows)
    half, tuning, rows = len(y) // 2, ClassOutcome.tuning, []
    corpus = topyro.Corpus.from_counts(X[:half])
    for size, mark in swept(tuning.n_rows):
        model = LogisticLDA(n_topics, random_state=0)
        tried = tuning._replace(n_rows=size, halves_rows=False)
        with mock.patch.object(ClassOutcome, "tuning", tried):
            seconds = timed(model.fit, X[:half], y[:half])[1]
        rows.append(
            {
                "rows in a minibatch": f"{batch_shape(corpus, 1, tried, 1)[0]}{mark}",
                "seconds": seconds,
                "M tokens/s": X[:half].sum() / seconds / 1e6,
                "accuracy": model.score(X[half:], y[half:]),
            }
        )
    print_table(f"LogisticLDA({n_topics}) on half of them, compiling included", rows)
    return True


def main(arguments):
    # The workers come first, while this process holds none of the accelerator's memory.
    parts = {part.__name__: part for part in (methods, kernels, speed)}
    if unknown := set(arguments) - {"--small", *parts}:
        sys.exit(f"Unknown arguments: {', '.join(sorted(unknown))}.\n\n{__doc__}")
    began, chosen = time.perf_counter(), set(arguments) & set(parts) or parts
    failed = [name for name in parts if name in chosen and not parts[name]("--small" in arguments)]
    device, seconds = jax.devices()[0].device_kind, time.perf_counter() - began
    print(f"\nJAX {jax.__version__} on {device}, in {seconds:.0f} s.")
    print(f"Failed: {', '.join(failed)}." if failed else "Every check passed.")
    return int(bool(failed))


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
