"""The peak memory of `topyro predict` on a file, and on one ten times as long.

python inference/predict_memory.py [--rows 20000] [--formats csv jsonl parquet]
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from measuring import isolated, print_table, timed

import topyro
from topyro.cli import command_line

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


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=20_000)
    parser.add_argument("--formats", nargs="+", choices=WRITERS, default=list(WRITERS))
    options = parser.parse_args()
    frame, results = tickets(10 * options.rows), []
    with tempfile.TemporaryDirectory() as folder:
        model = Path(folder, "model.topyro")
        fitted = topyro.TextModel(topyro.LogisticLDA(8, random_state=0))
        fitted.fit(frame["text"][:500], frame["label"][:500]).save(model)
        for suffix in options.formats:
            peaks = []
            for n_rows in (options.rows, len(frame)):
                WRITERS[suffix](frame[:n_rows], data := Path(folder, f"data.{suffix}"))
                run = isolated(predict, model, data)
                peaks.append(run["peak GB"])
                about = {"format": suffix, "rows": n_rows, "MB": data.stat().st_size / 1e6}
                results.append(about | run | {"ratio": peaks[-1] / peaks[0]})
    print_table("Peak memory of topyro predict", results)


if __name__ == "__main__":
    main()
