"""Reports as data, and in headless Chromium."""

import json
import os
import re
import shutil

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import sync_playwright
from quick_models import CONSTRAINED, quick
from scipy.special import softmax
from toy_data import TOPICS, labelled_counts

from topyro import (
    LDA,
    DirichletRegression,
    LogisticLDA,
    LogisticNormal,
    Ordinal,
    SupervisedLDA,
    TextModel,
    Tokeniser,
    VariationalEM,
    interpret,
)

QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]

# The baseline is then one fit, which `evaluate` can repeat.
ONE_BLOCK = {"estimation_share": 0.2}


@pytest.fixture(scope="session")
def corpus(words):
    """The training documents of `tested`. Topic "wave" is late, and "court" in the north."""
    counts, labels = labelled_counts(400)
    rng = np.random.default_rng(0)
    days = rng.integers(240, size=400) + 120 * (labels == "sea")
    north = rng.random(400) < np.where(labels == "law", 0.95, 0.1)
    shares = counts.toarray().reshape(400, 6, 10).sum(axis=2) / counts.sum(axis=1)[:, None]
    prices = 1000 + 900 * shares[:, 2] + rng.normal(0, 150, 400)
    tagged = shares[:, :4] + rng.normal(0, 0.1, (400, 4)) > 0.25
    return pd.DataFrame(
        {
            "text": [" ".join(np.repeat(words, row)) for row in counts.toarray()],
            "label": labels,
            "opened": pd.Timestamp("2024-01-01") + pd.to_timedelta(days, unit="D"),
            "region": np.where(north, "north", rng.choice(["east", "west"], 400)),
            "price": prices.round(2),
            "grade": np.array(["poor", "fair", "good"])[np.digitize(prices, [1000, 1400])],
            "tags": [np.array(["art", "law", "sea", "travel"])[row].tolist() for row in tagged],
        }
    )


@pytest.fixture(scope="session")
def model(tested):
    return TextModel.from_fitted(tested, Tokeniser())


def fitted_to(column, estimator, model, corpus, **options):
    counts = model.count(corpus["text"])
    estimator.fit(counts, corpus[column], vocabulary=model.vocabulary_, **options)
    return TextModel.from_fitted(estimator, Tokeniser())


@pytest.fixture(scope="session")
def priced(model, corpus):
    """It predicts a number, and has a covariate."""
    options = {"inference": CONSTRAINED, "prevalence": DirichletRegression(), "random_state": 0}
    options |= ONE_BLOCK
    return fitted_to(
        "price", SupervisedLDA(6, **options), model, corpus, covariates=corpus[["region"]]
    )


@pytest.fixture(scope="session")
def graded(model, corpus):
    ordered = quick("logistic-constrained", response=Ordinal(["poor", "fair", "good"]), **ONE_BLOCK)
    return fitted_to("grade", ordered, model, corpus)


@pytest.fixture(scope="session")
def tagger(model, corpus):
    return fitted_to("tags", quick("logistic-constrained", **ONE_BLOCK), model, corpus)


@pytest.fixture(scope="session")
def sided(words):
    """Topics "paint" and "north" go together, and the left is fond of the word "wave0"."""
    rng, n = np.random.default_rng(0), 1200
    logits = rng.normal(size=(n, 6))
    logits[:, 3] = 0.7 * (logits[:, 0] + logits[:, 3])
    is_left, theirs = rng.random(n) < 0.5, TOPICS.copy()
    theirs[2, 20:30] += [0.09, *[-0.01] * 9]
    shares = softmax(1.5 * logits, axis=1)
    counts = rng.multinomial(60, np.where(is_left[:, None], shares @ theirs, shares @ TOPICS))
    texts = [" ".join(np.repeat(words, row)) for row in counts]
    return pd.DataFrame({"text": texts, "side": np.where(is_left, "left", "right")})


@pytest.fixture(scope="session")
def structural(model, sided, words):
    """It has correlated topics, and words that differ by side."""
    parts = {"prevalence": LogisticNormal(), "content": "side"}
    estimator = LDA(init=TOPICS, inference=VariationalEM(max_iter=3, tol=0), **parts)
    estimator.fit(model.count(sided["text"]), covariates=sided[["side"]], vocabulary=words)
    return TextModel.from_fitted(estimator, Tokeniser())


@pytest.fixture(scope="session")
def full_report(model, corpus, tmp_path_factory):
    """It has every section."""
    path = tmp_path_factory.mktemp("full") / "report.html"
    columns = {"dates": corpus["opened"], "by": corpus["region"]}
    return interpret.write_report(model, corpus["text"], corpus["label"], path, **columns)


@pytest.fixture(scope="session")
def nine_labels(model, corpus, words, tmp_path_factory):
    """A report whose labels have long names."""
    subjects = corpus["label"].map({"art": "Telecommunications", "law": "Intergovernmental"})
    kinds = np.resize(["appropriations", "administration", "responsibilities"], len(corpus))
    labels = subjects.fillna("Environmental") + " operations and their " + kinds
    estimator = LogisticLDA(
        6, inference=VariationalEM(max_iter=5, tol=0), calibrate=False, random_state=0, **ONE_BLOCK
    )
    estimator.fit(model.count(corpus["text"]), labels, vocabulary=words)
    path = tmp_path_factory.mktemp("nine") / "report.html"
    fitted = TextModel.from_fitted(estimator, Tokeniser())
    return interpret.write_report(fitted, corpus["text"], labels, path, by=corpus["region"])


@pytest.fixture(scope="session")
def parts_of():
    """A report's words without their markup, and its data."""

    def parts(path):
        text = path.read_text(encoding="utf-8")
        data = re.search(r'type="application/json">(.*?)</script>', text, re.DOTALL)[1]
        body = re.sub(r"<.*?>", "", text.partition("<body>")[2].partition("<script")[0])
        return " ".join(body.split()), json.loads(data, parse_constant=pytest.fail)

    return parts


@pytest.fixture
def write(tmp_path):
    def write_(*args, **options):
        return interpret.write_report(*args, path=tmp_path / "report.html", **options)

    return write_


@pytest.fixture
def report(write, parts_of, monkeypatch):
    # t-SNE takes most of the time, and only a browser shows the map.
    monkeypatch.setattr(
        "topyro.interpret.report.documents.quoted.embed", lambda shares: shares[:, :2]
    )
    return lambda *args, **options: parts_of(write(*args, **options))


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium")
    if chromium is None:
        (pytest.fail if "CI" in os.environ else pytest.skip)("There is no chromium on PATH.")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET)


@pytest.fixture
def visit(browser):
    """Opens a report, and at the end checks that it logged nothing and fetched only itself."""
    page, opened = browser.new_page(offline=True), set()
    messages, requests = [], set()
    page.on("console", lambda message: messages.append(message.text))
    page.on("pageerror", lambda error: messages.append(str(error)))
    page.on("request", lambda request: requests.add(request.url))

    def visit_(path, address="", width=1280):
        opened.add(path.as_uri())
        page.set_viewport_size({"width": width, "height": 720})
        page.goto("about:blank")
        page.goto(path.as_uri() + address)
        return page

    yield visit_
    page.close()
    assert messages == []
    assert requests == opened
