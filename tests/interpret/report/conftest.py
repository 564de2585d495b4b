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
from toy_data import labelled_counts

from topyro import DirichletRegression, Ordinal, SupervisedLDA, TextModel, Tokeniser, interpret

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
def full_report(model, corpus, tmp_path_factory):
    """It has every section."""
    path = tmp_path_factory.mktemp("full") / "report.html"
    columns = {"dates": corpus["opened"], "by": corpus["region"]}
    return interpret.write_report(model, corpus["text"], corpus["label"], path, **columns)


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
