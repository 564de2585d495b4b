"""What the studies share: isolated runs, the SVM to beat, and Markdown tables."""

import multiprocessing
import os
import resource
import tempfile
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import jax
import numpy as np
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

IMAGES = Path(__file__).parent.parent / "docs" / "images"


def isolated(function, *args, cache=None):
    """Run `function` in a new process, so that its memory is its own.

    It finds compiled code only in the folder `cache`, which is by default a new and empty one. The
    dict that it returns gains the seconds spent in XLA's compiler and the peak memory.
    """
    spawned = ProcessPoolExecutor(1, mp_context=multiprocessing.get_context("spawn"))
    with tempfile.TemporaryDirectory() as empty, spawned as pool:
        return pool.submit(_measured, cache or empty, function, *args).result()


def compile_times():
    """A list that gains the seconds of each compilation from now on."""
    compiling = []

    def listen(event, seconds, **details):
        if event.endswith("backend_compile_duration"):
            compiling.append(seconds)

    jax.monitoring.register_event_duration_secs_listener(listen)
    return compiling


def _measured(cache, function, *args):
    jax.config.update("jax_compilation_cache_dir", None)
    os.environ.pop("JAX_COMPILATION_CACHE_DIR", None)
    os.environ["XDG_CACHE_HOME"] = cache
    compiling = compile_times()
    return function(*args) | {"compile s": float(sum(compiling)), "peak GB": peak_memory()}


def peak_memory():
    """This process's peak resident memory in GB. On Linux, ru_maxrss would count the parent's."""
    status = Path("/proc/self/status")
    if status.exists():
        return int(status.read_text().split("VmHWM:")[1].split()[0]) * 1024 / 1e9
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e9


def timed(function, *args):
    """The result of the call, and its seconds."""
    began = time.perf_counter()
    return function(*args), time.perf_counter() - began


def tfidf_svm():
    return make_pipeline(TfidfTransformer(sublinear_tf=True), LinearSVC())


def token_lists(X):
    """Documents as the native peers take them. A word's name is its column."""
    return [np.repeat(row.indices, row.data).astype(str).tolist() for row in X]


def slda_predictions(split, n_topics, n_sweeps):
    """tomotopy's sLDA with one binary response a class, and its seconds to fit and predict."""
    import tomotopy

    warnings.filterwarnings("ignore", "The training result may differ")
    classes = np.unique(split.y_train)
    train, test = token_lists(split.X_train), token_lists(split.X_test)
    began = time.perf_counter()
    model = tomotopy.SLDAModel(k=n_topics, vars="b" * len(classes), seed=0)
    for words, label in zip(train, split.y_train, strict=True):
        if words:
            model.add_doc(words, y=(classes == label).astype(float))
    model.train(n_sweeps, workers=2)
    documents = [model.make_doc(words or train[0][:1]) for words in test]
    model.infer(documents, workers=2)
    predicted = classes[np.argmax([model.estimate(document) for document in documents], axis=1)]
    return predicted, time.perf_counter() - began


def print_table(title, rows):
    """Print a list of dicts as a Markdown table."""
    columns = list(dict.fromkeys(name for row in rows for name in row))

    def cell(value):
        if isinstance(value, float | np.floating):
            return f"{value:.3f}" if abs(value) < 2 else f"{value:.1f}"
        return str(value)

    lines = [columns, ["---"] * len(columns)]
    lines += [[cell(row.get(name, "")) for name in columns] for row in rows]
    print(f"\n{title}\n", *(f"| {' | '.join(line)} |" for line in lines), sep="\n", flush=True)


def save_maps(file, panels):
    """t-SNE maps side by side, from {title: (topic proportions, labels)}."""
    from matplotlib.figure import Figure
    from sklearn.manifold import TSNE

    figure = Figure(figsize=(4 * len(panels), 4.2), layout="constrained")
    for ax, (title, (rows, labels)) in zip(
        figure.subplots(1, len(panels)), panels.items(), strict=True
    ):
        sample = np.random.default_rng(0).permutation(len(rows))[:2000]
        points = TSNE(max_iter=500, random_state=0).fit_transform(np.sqrt(rows[sample]))
        ax.scatter(
            *points.T, c=np.unique(labels, return_inverse=True)[1][sample], cmap="tab20", s=4
        )
        ax.set(title=title, xticks=[], yticks=[])
    figure.savefig(IMAGES / file, dpi=80)
