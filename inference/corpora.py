"""The corpora, raw and in their standard preparation, for the studies in this folder.

The files are looked for in the folder that TOPYRO_CORPORA names. docs/results.md says where to
get them.
"""

import gzip
import json
import os
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.model_selection import train_test_split

STEMMED = ("20ng", "webkb", "r8", "r52")
SHORT_TEXTS = ("mr", "trec", "stackoverflow", "chnsenticorp", "sst5")
PAIRS = {
    "religion": ("alt.atheism", "talk.religion.misc"),
    "hardware": ("comp.sys.ibm.pc.hardware", "comp.sys.mac.hardware"),
    "graphics": ("comp.graphics", "comp.windows.x"),
}


class Split(NamedTuple):
    X_train: sparse.csr_matrix
    y_train: np.ndarray
    X_test: sparse.csr_matrix
    y_test: np.ndarray
    vocabulary: np.ndarray


def folder() -> Path:
    if "TOPYRO_CORPORA" not in os.environ:
        raise SystemExit("Set TOPYRO_CORPORA to the folder of the corpora: see docs/results.md.")
    return Path(os.environ["TOPYRO_CORPORA"])


def read_table(name: str) -> pd.DataFrame:
    """A corpus that is a file of JSON lines."""
    with gzip.open(folder() / f"{name}.jsonl.gz", "rt", encoding="utf-8") as lines:
        return pd.DataFrame(map(json.loads, lines))


def split_table(name: str, validation: bool = False) -> list[pd.DataFrame]:
    """The training and the test table, as `split_texts` chooses them."""
    train = read_table(f"{name}-train")
    if validation:
        return train_test_split(train, test_size=0.25, random_state=0)
    return [train, read_table(f"{name}-test")]


def read_texts(name: str, part: str) -> tuple[list[str], np.ndarray]:
    """The texts and labels of the "train" or "test" part."""
    if name not in (*STEMMED, *PAIRS, "raw"):
        table = read_table(f"{name}-{part}")
        return table["text"].tolist(), np.array(table["label"].tolist())
    file = f"{name}-{part}-stemmed.txt.gz" if name in STEMMED else f"20news-raw-{part}.tsv.gz"
    with gzip.open(folder() / file, "rt", encoding="utf-8", newline="\n") as lines:
        rows = [line.rstrip("\n").split("\t") for line in lines]
    if name in PAIRS:
        rows = [row for row in rows if row[0] in PAIRS[name]]
    return [" ".join(row[1:]) for row in rows], np.array([row[0] for row in rows])


def split_texts(
    name: str, validation: bool = False
) -> tuple[list[str], np.ndarray, list[str], np.ndarray]:
    """The training texts and labels, and then the test texts and labels.

    With `validation`, a quarter of the training part stands in for the test part, which is not
    read. Settings are chosen that way.
    """
    texts, labels = read_texts(name, "train")
    if not validation:
        return texts, labels, *read_texts(name, "test")
    texts, test_texts, labels, test_labels = train_test_split(
        texts, labels, test_size=0.25, random_state=0
    )
    return texts, labels, test_texts, test_labels


def load(name: str, validation: bool = False) -> Split:
    """The counts of one of `STEMMED`, `PAIRS` or "raw", split by `split_texts`."""
    texts, labels, test_texts, test_labels = split_texts(name, validation)
    if name in STEMMED:
        vectoriser = CountVectorizer(analyzer=str.split, min_df=2)
    else:
        pattern = r"(?u)\b[a-zA-Z]{2,}\b"
        vectoriser = CountVectorizer(stop_words="english", min_df=3, token_pattern=pattern)
    X_train = vectoriser.fit_transform(texts)
    X_test = vectoriser.transform(test_texts)
    return Split(X_train, labels, X_test, test_labels, vectoriser.get_feature_names_out())
