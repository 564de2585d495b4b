"""The report on a number, ordered classes and tags, and on a model with covariates."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import f1_score, r2_score

from topyro import interpret
from topyro.corpus.duplicates import fingerprints

pytestmark = pytest.mark.slow


def set_aside(model, texts):
    counts = model.count(texts).astype(np.float32)
    return np.isin(fingerprints(counts), model.estimator_.result_.sample.fingerprints)


def evaluated(model, texts, labels, held):
    parts = (column[rows] for rows in (~held, held) for column in (texts, labels))
    return interpret.evaluate(model, *parts)


def cell_documents(data):
    grid = data["grid"]
    for cell in grid["cells"]:
        for key in cell["documents"]:
            yield grid["rows"][cell["row"]], grid["columns"][cell["column"]], data["documents"][key]


@pytest.mark.filterwarnings("ignore:The model was fitted with the covariates")
def test_a_number_has_r_squared_beside_ridge_and_slopes(report, priced, corpus):
    texts, prices, regions = corpus["text"], corpus["price"], corpus[["region"]]
    page, data = report(priced, texts, prices, covariates=regions)
    stored, held = priced.estimator_.result_.sample, set_aside(priced, texts)
    explained = r2_score(stored.targets, stored.logits[:, 0])
    ridge, error = evaluated(priced, texts, prices, held).measures
    assert "The texts predict the price." in page
    assert f"the model explained {explained:.1%}" in page
    assert f"A standard method {ridge.baseline:.1%}" in page
    assert f"against {error.baseline:.0f} for a standard method and {error.naive:.0f} for" in page
    assert "average training document" not in page
    assert "The baseline is ridge regression" in page

    found, step = pd.DataFrame(data["effects"]["rows"]), data["effects"]["step"]
    ends = ["estimate", "low", "high"]
    np.testing.assert_allclose(found[ends], step * interpret.effects(priced)[ends], atol=2e-5)
    found = pd.DataFrame(data["effects"]["drivers"]["rows"])
    np.testing.assert_allclose(found[ends], interpret.drivers(priced)[ends] / 10, 1e-4)
    first = page.partition("and less of the rest, the price is ")[2]
    assert first.startswith(f"{found['estimate'].max():.0f} higher")
    assert first.partition("Topic ")[2].partition(": ")[2].startswith("wave")

    behind = list(cell_documents(data))
    assert sorted(document["row"] for *_, document in behind) == np.flatnonzero(held).tolist()
    for actual, _, document in behind:
        ends = actual.replace("under", "-inf to").replace("or more", "to inf").split(" to ")
        assert float(ends[0]) <= prices[document["row"]] < float(ends[1])
        assert float(document["label"]) == prices[document["row"]]


def test_predictions_use_the_covariates_and_the_page_says_what_is_unknown(
    report, priced, corpus, model
):
    texts, regions = ["wave1", "court1", "stone1"] * 4, corpus[["region"]][:12]
    _, data = report(priced, texts, covariates=regions)
    found = [float(each["predicted"]) for each in sorted(data["documents"], key=lambda d: d["row"])]
    np.testing.assert_allclose(found, priced.predict(texts, covariates=regions), atol=0.5)
    shares = priced.transform(texts, covariates=regions)
    for document in data["documents"]:
        topic, share = document["topics"][0]
        assert share == pytest.approx(shares[document["row"], topic], abs=0.001)
    with pytest.warns(UserWarning, match="The report was given none"):
        page, blind = report(priced, texts, pd.Series(range(12), name="Cost (EUR)"))
    assert "fitted with the covariates [&#39;region&#39;]" in page
    assert "each document's number (“Cost (EUR)”)" in page
    assert blind["documents"][0]["topics"] != data["documents"][0]["topics"]
    with pytest.warns(UserWarning, match="in 12 of 12 documents") as caught:
        report(priced, texts, covariates=regions.assign(region="south"))
    assert len(caught) == 1
    with pytest.raises(ValueError, match="fitted without covariates"):
        report(model, texts, covariates=regions)


def test_ordered_classes_have_the_error_in_steps_and_keep_their_order(report, graded, corpus):
    texts, grades = corpus["text"], corpus["grade"]
    page, data = report(graded, texts, grades)
    order = ["poor", "fair", "good"]
    assert data["grid"]["rows"] == order
    assert [data["classes"][number]["name"] for number in data["classOrder"]] == order
    steps = [abs(order.index(row) - order.index(column)) for row, column, _ in cell_documents(data)]
    rivals = evaluated(graded, texts, grades, set_aside(graded, texts))
    assert f"the model was {np.mean(steps):.2f} steps from the right label" in page
    assert f"A standard method {rivals.measures[0].baseline:.2f}" in page
    assert (
        f"right labels: {np.mean(np.equal(steps, 0)):.1%}, against {rivals.baseline_accuracy:.1%}"
        in page
    )

    with pytest.warns(UserWarning, match="40 of 400 labels match none"):
        report(graded, texts, grades.mask(corpus.index % 10 == 0, "superb"))


def test_tags_have_f1_and_each_is_found_missed_or_wrongly_given(report, tagger, corpus, priced):
    texts, tags = corpus["text"], corpus["tags"]
    page, data = report(tagger, texts, tags)
    stored = tagger.estimator_.result_.sample
    given = 1 / (1 + np.exp(-stored.logits)) > tagger.estimator_.thresholds_
    micro, macro = (f1_score(stored.members, given, average=way) for way in ("micro", "macro"))
    rivals = evaluated(tagger, texts, tags, set_aside(tagger, texts))
    assert (
        f"predict the tags. On documents that it had not seen, the model scored {micro:.1%}" in page
    )
    assert f"A standard method {rivals.measures[0].baseline:.1%}" in page
    assert f"(macro F1): {macro:.1%}" in page
    outcomes = {"found": (True, True), "missed": (True, False), "wrongly given": (False, True)}
    assert {outcome for _, outcome, _ in cell_documents(data)} == set(outcomes)
    for tag, outcome, document in cell_documents(data):
        assert (tag in tags[document["row"]], tag in document["predicted"]) == outcomes[outcome]
    for item in data["classes"]:
        assert item["share"] == pytest.approx(
            np.mean([item["name"] in each for each in tags]), abs=0.01
        )

    page, _ = report(tagger, texts[:5], held_out=rivals)
    assert f"This model {rivals.measures[0].value:.1%}" in page
    with pytest.raises(ValueError, match="another target"):
        report(priced, texts, held_out=rivals)
    with pytest.warns(UserWarning, match="not the model's"):
        page, _ = report(tagger, texts[:2], [["sky"], []])
    assert "&#39;sky&#39;" in page
