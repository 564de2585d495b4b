"""topyro against scikit-learn, gensim, tomotopy and topica, on the same data and two cores.

    python inference/benchmark.py [PART ...]

The parts are e_step, gibbs, fits, plain_disc, sizes, folds, latency, scale and streaming. Run it on
an idle Linux machine, once under each Python. Each fit runs in a process of its own, first with an
empty cache and then with the one that this filled. The peers' times leave out making token lists.
"""

import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from operator import itemgetter
from pathlib import Path

import corpora
import gibbs_speed
import jax
import numpy as np
import pandas as pd
from measuring import (
    compile_times,
    isolated,
    peak_memory,
    print_table,
    slda_predictions,
    timed,
    token_lists,
)
from scipy import sparse
from sklearn.model_selection import KFold

import topyro
from topyro.cli import command_line
from topyro.inference import runtime
from topyro.inference.passes import Pass
from topyro.inference.runtime.workers import Threads
from topyro.kernels.topic_maps import IdentityMap
from topyro.kernels.variational.mean_field import DirichletPrior

N_TOPICS, N_STEPS, N_CORES = 80, 20, 2


def warm_seconds(n, function, *args):
    """The mean time of `n` calls, after one that compiles or allocates."""
    function(*args)
    return float(np.mean([timed(function, *args)[1] for _ in range(n)]))


def median_runs(entrants, n_rounds=3):
    """Each entrant's run of median time. They take turns, as a shared host's speed drifts."""
    rounds = [{name: isolated(*call) for name, call in entrants.items()} for _ in range(n_rounds)]
    return {
        name: sorted((runs[name] for runs in rounds), key=itemgetter("seconds"))[n_rounds // 2]
        for name in entrants
    }


def our_pass(X, repeats=5):
    topics = np.random.default_rng(0).dirichlet(np.ones(X.shape[1]), N_TOPICS)
    prior = DirichletPrior(np.full(N_TOPICS, 0.1, "f4"))
    args = jax.device_put((topics.T.astype("f4"), prior, None, IdentityMap(1, 0, N_TOPICS)))
    with runtime.running(N_CORES):
        run = Pass(Threads(), topyro.Corpus.from_counts(X), N_STEPS)
        return {"seconds": warm_seconds(repeats, lambda: jax.block_until_ready(run(*args)))}


def scikit_learn_pass(X, n_jobs):
    """`partial_fit` on one batch is an E-step with its statistics, and a brief M-step."""
    from joblib.externals.loky import get_reusable_executor
    from sklearn.decomposition import LatentDirichletAllocation

    model = LatentDirichletAllocation(
        N_TOPICS, doc_topic_prior=0.1, max_doc_update_iter=N_STEPS, mean_change_tol=0, n_jobs=n_jobs
    )
    seconds = warm_seconds(1, model.set_params(batch_size=X.shape[0]).partial_fit, X)
    # Under Python 3.11 this process would wait five minutes for joblib's idle workers to leave.
    get_reusable_executor().shutdown(kill_workers=True)
    return {"seconds": seconds}


def gensim_pass(X):
    from gensim.matutils import Sparse2Corpus
    from gensim.models import LdaModel

    words = {column: str(column) for column in range(X.shape[1])}
    model = LdaModel(None, N_TOPICS, words, alpha=0.1, iterations=N_STEPS, gamma_threshold=0)
    return {"seconds": timed(model.inference, list(Sparse2Corpus(X, False)), True)[1]}


def e_step():
    X = corpora.load("20ng").X_train
    entrants = {
        "topyro": (our_pass, X),
        "scikit-learn": (scikit_learn_pass, X, 1),
        "scikit-learn, n_jobs=2": (scikit_learn_pass, X, N_CORES),
        "gensim": (gensim_pass, X),
    }
    runs = median_runs(entrants)
    ours = runs["topyro"]["seconds"]
    rows = [{"": name} | run | {"times ours": run["seconds"] / ours} for name, run in runs.items()]
    print_table("One E-step pass over 20NG, 80 topics, 20 inner iterations", rows)


def gibbs():
    print_table("Gibbs sweeps", gibbs_speed.compare(*corpora.load("raw")[:2]))


def our_fit(split, model):
    predicted, seconds = timed(lambda: model.fit(*split[:2]).predict(split.X_test))
    return {"seconds": seconds, "accuracy": np.mean(predicted == split.y_test)}


def topica_fit(split, n_sweeps):
    import topica

    train, test = token_lists(split.X_train), token_lists(split.X_test)
    began = time.perf_counter()
    model = topica.DiscLDA(5, 10, alpha=1.0, beta=0.05, iters=n_sweeps, infer_sweeps=5)
    model.fit(train, split.y_train.tolist(), progress=False)
    predicted = np.array(model.predict(test))
    return {"seconds": time.perf_counter() - began, "accuracy": np.mean(predicted == split.y_test)}


def slda_fit(split, n_sweeps):
    predicted, seconds = slda_predictions(split, 40, n_sweeps)
    return {"seconds": seconds, "accuracy": np.mean(predicted == split.y_test)}


def contest(corpus, peers, models, n_rounds=3):
    """The runs of median time. All take turns, as a shared host's speed drifts."""
    split, runs = corpora.load(corpus), defaultdict(list)
    for _ in range(n_rounds):
        for name, (run, n_sweeps) in peers.items():
            runs[name].append(isolated(run, split, n_sweeps))
        for name, model in models.items():
            with tempfile.TemporaryDirectory() as cache:
                for state in ("empty cache", "second process"):
                    runs[f"{name}, {state}"].append(isolated(our_fit, split, model, cache=cache))
    rows = [
        {"": name} | sorted(each, key=itemgetter("seconds"))[n_rounds // 2]
        for name, each in runs.items()
    ]
    ratios = [row | {"speed over the first": rows[0]["seconds"] / row["seconds"]} for row in rows]
    print_table(f"Fit and predict, {corpus}, median of {n_rounds}", ratios)


def fits():
    contest(
        "r8",
        {"tomotopy sLDA": (slda_fit, 100)},
        {"LogisticLDA()": topyro.LogisticLDA(random_state=0)},
    )
    contest(
        "raw",
        {"topica": (topica_fit, 30)},
        {"DiscLDA(5, 10)": topyro.DiscLDA(5, 10, random_state=0)},
    )


def plain_disc():
    contest("raw", {"topica": (topica_fit, 30)}, {"DiscLDA()": topyro.DiscLDA(random_state=0)}, 1)


def few_documents(n_documents=300):
    split, model = corpora.load("r8"), topyro.LogisticLDA(random_state=0)
    X, y = split.X_train[:n_documents], split.y_train[:n_documents]
    return {"seconds": warm_seconds(3, model.fit, X[:, X.getnnz(axis=0) > 1], y)}


def many_documents(n_documents=100_000):
    """Each document is a random half of the tokens of one of 20NG's, so few are near-copies."""
    split, rng = corpora.load("20ng"), np.random.default_rng(0)
    rows = rng.integers(len(split.y_train), size=n_documents)
    X = split.X_train[rows]
    X.data = rng.binomial(X.data, 0.5)
    X.eliminate_zeros()
    return our_fit(
        split._replace(X_train=X, y_train=split.y_train[rows]), topyro.LogisticLDA(random_state=0)
    )


def sizes():
    rows = [
        {"": "300 documents, warm"} | isolated(few_documents),
        {"": "100,000"} | isolated(many_documents),
    ]
    print_table("LogisticLDA() by the size of the corpus", rows)


def compiling_by_fold():
    texts, labels = corpora.read_texts("r8", "train")
    texts, compiling, found = np.array(texts, object), compile_times(), {}
    for number, (rows, held) in enumerate(KFold(5).split(texts), 1):
        before, model = sum(compiling), topyro.TextModel(topyro.LogisticLDA(random_state=0))
        model.fit(texts[rows], labels[rows]).predict(texts[held])
        found[f"fold {number}"] = float(sum(compiling) - before)
    return found


def folds():
    print_table(
        "Seconds of compiling in a cross-validation on R8's text", [isolated(compiling_by_fold)]
    )


def latency():
    split, rng, rows = corpora.load("raw"), np.random.default_rng(0), []
    quick = topyro.VariationalEM(max_iter=1, n_start_passes=1, tol=0)
    for model in (topyro.LogisticLDA(100, inference=quick), topyro.DiscLDA(5, 10, inference=quick)):
        model.fit(*split[:2])
        row = {"": type(model).__name__}
        for length in (10, 2000):
            words = rng.permutation(split.X_train.shape[1])[:length]
            document = sparse.csr_array(np.bincount(words, minlength=model.n_features_in_)[None])
            seconds = [timed(model.predict, document)[1] for _ in range(30)]
            row[f"{length} tokens, ms"] = 1000 * np.median(seconds)
        rows.append(row)
    print_table("A warm prediction of one document", rows)
    program = (
        "import jax, numpyro, sklearn, time; t = time.time(); import topyro; print(time.time() - t)"
    )
    seconds = [float(subprocess.check_output([sys.executable, "-c", program])) for _ in range(3)]
    print_table("Import, after JAX, NumPyro and scikit-learn", [{"seconds": min(seconds)}])


def stream(n_batches=100, size=10_000, n_words=2000, length=20):
    rng, model, peaks = np.random.default_rng(0), topyro.LogisticLDA(10, random_state=0), {}
    began = time.perf_counter()
    for batch in range(1, n_batches + 1):
        labels = rng.integers(4, size=size)
        words = (rng.zipf(1.3, (size, length)) + 50 * labels[:, None]) % n_words
        entries = (np.ones(words.size), (np.repeat(np.arange(size), length), words.ravel()))
        model.partial_fit(sparse.coo_array(entries, (size, n_words)), labels, classes=range(4))
        if batch in (n_batches // 10, n_batches // 2, n_batches):
            peaks[f"GB after {batch * size:,}"] = peak_memory()
    return peaks | {"seconds": time.perf_counter() - began}


def scale():
    X = corpora.load("20ng").X_train
    huge = np.random.default_rng(0).multinomial(10**6, np.full(X.shape[1], 1 / X.shape[1]))
    cases = {
        "20NG": X,
        "ten times 20NG": sparse.vstack([X] * 10),
        "20NG and a document of a million tokens": sparse.vstack([X, sparse.csr_matrix(huge)]),
    }
    runs = median_runs({name: (our_pass, case) for name, case in cases.items()})
    print_table("One pass", [{"": name} | run for name, run in runs.items()])
    print_table("A million simulated documents through partial_fit", [isolated(stream)])


WRITERS = {
    "csv": lambda frame, path: frame.to_csv(path, index=False),
    "jsonl": lambda frame, path: frame.to_json(path, orient="records", lines=True),
    "parquet": lambda frame, path: frame.to_parquet(path),
}


def tickets(n_rows, n_classes=4, n_words=2000, length=40):
    """Made-up texts, half of whose words come from their class's part of the vocabulary."""
    rng = np.random.default_rng(0)
    labels = rng.integers(n_classes, size=n_rows)
    words = rng.integers(n_words, size=(n_rows, length))
    words[:, ::2] += labels[:, None] - words[:, ::2] % n_classes
    names = np.array([f"word{number}" for number in range(n_words)], dtype=object)
    texts = [" ".join(names[row]) for row in words]
    return pd.DataFrame({"id": np.arange(n_rows), "text": texts, "label": labels})


def predict(model, data):
    arguments = ["predict", model, data, "--keep", "id", "-q", "-o", data.with_name("out.csv")]
    _, seconds = timed(lambda: command_line(list(map(str, arguments)), standalone_mode=False))
    return {"s": seconds}


def streaming(n_rows=20_000):
    frame, rows = tickets(10 * n_rows), []
    with tempfile.TemporaryDirectory() as folder:
        model = Path(folder, "model.topyro")
        fitted = topyro.TextModel(topyro.LogisticLDA(8, random_state=0))
        fitted.fit(frame["text"][:500], frame["label"][:500]).save(model)
        for suffix, write in WRITERS.items():
            peaks = {}
            for size in (n_rows, len(frame)):
                write(frame[:size], data := Path(folder, f"data.{suffix}"))
                peaks[f"GB for {size:,} rows"] = isolated(predict, model, data)["peak GB"]
            rows.append({"format": suffix} | peaks)
    print_table("Peak memory of topyro predict", rows)


if __name__ == "__main__":
    print(f"JAX {jax.__version__} on {jax.default_backend()}")
    for part in (e_step, gibbs, fits, plain_disc, sizes, folds, latency, scale, streaming):
        if part.__name__ in sys.argv or len(sys.argv) == 1:
            part()
