"""topyro against scikit-learn, gensim, tomotopy and topica, on the same data and two cores.

    python inference/benchmark.py [PART ...]

The parts are e_step, gibbs, sizes, folds, latency, scale, streaming and million.
Run it on an idle Linux machine, once under each Python. fit_speed.py times whole default fits.
"""

import subprocess
import sys
import tempfile
import time
from operator import itemgetter
from pathlib import Path

import corpora
import gibbs_speed
import jax
import numpy as np
import pandas as pd
from fit_speed import our_fit
from measuring import (
    compile_times,
    isolated,
    peak_memory,
    print_table,
    timed,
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


def short_texts(n_rows, n_classes=10, n_themes=30, own_words=3000):
    """Texts of 10 to 15 words with Zipf's law, whose vocabulary keeps growing with their number.

    Four words in ten are of the text's theme, which gives its class nine times in ten.
    """
    rng = np.random.default_rng(0)
    themes, lengths = rng.integers(n_themes, size=n_rows), rng.integers(10, 16, size=n_rows)
    labels = np.where(rng.random(n_rows) < 0.9, themes, rng.integers(n_classes, size=n_rows))
    of_token = themes.repeat(lengths)
    general = rng.zipf(1.25, len(of_token)) % 10**7
    ranks = (own_words ** rng.random(len(of_token))).astype(int)
    own = 20 + ranks * n_themes + of_token
    numbers, words = np.unique(np.where(rng.random(len(own)) < 0.4, own, general), False, True)
    letters = str.maketrans("0123456789", "bdfgklmnrs")
    names = np.array(["a".join(str(n).translate(letters)) + "o" for n in numbers], dtype=object)
    texts = [" ".join(row) for row in np.split(names[words], lengths.cumsum()[:-1])]
    return pd.DataFrame({"text": texts, "label": [f"class {n}" for n in labels % n_classes]})


def fit_file(data, *flags):
    arguments = ["fit", data, "--text", "text", *flags, "-q", "-o", data.with_suffix(".topyro")]
    _, seconds = timed(lambda: command_line(list(map(str, arguments)), standalone_mode=False))
    return {"seconds": seconds, "CPU seconds": time.process_time()}


def million(sizes=(100_000, 1_000_000)):
    rows, cases = [], {"with labels": ("--label", "label"), "without": ("--model", "lda")}
    with tempfile.TemporaryDirectory() as folder:
        files = {size: Path(folder, f"{size}.csv") for size in sizes}
        for size, data in files.items():
            short_texts(size).to_csv(data, index=False)
        for name, flags in cases.items():
            runs = {size: isolated(fit_file, data, *flags) for size, data in files.items()}
            for size, run in runs.items():
                ratio = run["seconds"] / runs[sizes[0]]["seconds"]
                rows.append({"": f"{size:,} {name}"} | run | {"times the first": ratio})
    print_table("topyro fit on short texts in a CSV file, with an empty cache", rows)


if __name__ == "__main__":
    print(f"JAX {jax.__version__} on {jax.default_backend()}")
    for part in (e_step, gibbs, sizes, folds, latency, scale, streaming, million):
        if part.__name__ in sys.argv or len(sys.argv) == 1:
            part()
