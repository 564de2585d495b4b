"""Numbers, ordered classes and tags, and steering, from one sheet."""

import io
import warnings
from dataclasses import fields

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pytest import approx
from sklearn.metrics import f1_score, r2_score
from sklearn.preprocessing import MultiLabelBinarizer
from toy_texts import labelled_texts

import topyro
from topyro.cli.choosing import Choice

ORDER = ["poor", "fair", "good"]
TAGS = {"art": "arts; fun", "law": "", "sea": "fun;travel"}


def sheet(seed):
    texts, desks = labelled_texts(240, seed)
    steps, rng = np.unique(desks, return_inverse=True)[1], np.random.default_rng(seed)
    columns = {"body": texts, "desk": desks, "grade": np.array(ORDER)[steps]}
    columns["dose"] = (steps + rng.normal(0, 0.3, 240)).round(2) * 1e-7
    columns["tags"] = [TAGS[desk] for desk in desks]
    columns["branch"] = np.where(rng.random(240) < 0.8, np.array(["07", "12", "x"])[steps], "12")
    return pd.DataFrame(columns | {"day": pd.date_range("2024-01-01", periods=240)})


def frame(result):
    return pd.read_csv(io.StringIO(result.stdout), keep_default_na=False)


OLD, NEW = sheet(0), sheet(1)


@pytest.fixture
def fit(run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    OLD.to_csv("old.csv", index=False)
    NEW.to_csv("new.csv", index=False)
    return lambda *flags, data="old.csv": run("fit", data, "--text", "body", "-o", "m", *flags)


@pytest.mark.slow
def test_a_number_from_fit_to_effects(fit, run, fail):
    OLD.assign(dose=OLD["dose"].mask(OLD.index < 5)).to_csv("old.csv", index=False)
    fitting = fit("--label", "dose", "--target", "number", "--topics", 6)
    assert "5 of 240 documents have no number, and are left out" in fitting.stderr
    measure = topyro.load("m").held_out_.measures[0]
    assert f"Held-out R²: {measure.value:.3f}" in fitting.stdout
    assert f"ridge regression: {measure.baseline:.3f}" in fitting.stdout

    result = run("predict", "m", "new.csv", "--label", "dose", "--interval", 0.8, "--words", 1)
    found = frame(result)
    assert list(found) == ["prediction", "low", "high", "words"]
    assert_allclose(found["prediction"], topyro.load("m").predict(NEW["body"]), rtol=1e-6)
    assert f"R²: {r2_score(NEW['dose'], found['prediction']):.3f} (on 240" in result.stderr
    assert NEW["dose"].between(found["low"], found["high"]).mean() == approx(0.8, abs=0.15)
    for desk, theme in (("art", "paint"), ("sea", "wave")):
        assert found["words"][NEW["desk"] == desk].str.startswith(theme).mean() > 0.7

    for data in ([], ["new.csv"]):
        table = frame(run("effects", "m", *data, "--csv"))
        assert table["words"][table["estimate"].idxmax()].startswith("wave")
    assert len(frame(run("topics", "m", "--csv"))) == 6
    assert "paint" in run("topics", "m").stdout
    for flags in (["--precision", 0.9], ["--runner-up"], ["--all-classes"]):
        assert " class" in fail("predict", "m", "new.csv", *flags)
    assert "needs one class for each document" in fail("review", "m", "new.csv")
    assert "is no number" in fail("predict", "m", "new.csv", "--label", "grade")


@pytest.mark.slow
def test_ordered_classes_from_fit_to_review(fit, run):
    fitting = fit("--label", "grade", "--order", "poor, fair,good", "--topics", 6)
    assert "Held-out mean error in steps" in fitting.stdout
    assert "Warning: The labels" not in fitting.stderr
    model = topyro.load("m")
    assert model.classes_.tolist() == ORDER
    result = run("predict", "m", "new.csv", "--label", "grade", "--runner-up", "--precision", 0.6)
    found = frame(result)
    assert found["best_guess"].tolist() == model.predict(NEW["body"]).tolist()
    assert (found["runner_up"] != found["best_guess"]).all()
    error = (found["best_guess"].map(ORDER.index) - NEW["grade"].map(ORDER.index)).abs().mean()
    assert f"Mean error in steps: {error:.3f}"[:-1] in result.stderr
    assert [line for line in run("topics", "m").stdout.splitlines() if line in ORDER] == ORDER
    row = NEW["body"].str.count("wave").idxmax()
    NEW.assign(grade=NEW["grade"].mask(NEW.index == row, "poor")).to_csv("new.csv", index=False)
    first = frame(run("review", "m", "new.csv", "--unseen")).iloc[0]
    assert (first["row"], first["suggested"]) == (row + 2, "good")


@pytest.mark.slow
def test_tags_from_fit_to_effects(fit, run, fail):
    fitting = fit("--label", "tags", "--topics", 6)
    assert "80 of 240 documents have no tag" in fitting.stderr
    assert "Held-out micro F1" in fitting.stdout
    result = run("predict", "m", "new.csv", "--label", "tags", "--all-classes", "--words", 1)
    found, tags = frame(result), topyro.load("m").predict(NEW["body"])
    assert found["prediction"].tolist() == list(map(";".join, tags))
    assert list(found)[2:] == ["probability_arts", "probability_fun", "probability_travel"]
    assert found["words"][found["prediction"] == "arts;fun"].str.startswith("paint").mean() > 0.7
    binary = MultiLabelBinarizer().fit(tags).transform
    truth = binary(NEW["tags"].str.findall(r"\w+"))
    micro = f"Micro F1: {f1_score(truth, binary(tags), average='micro'):.3f} (on 240"
    assert micro in result.stderr
    NEW.assign(tags=NEW["tags"].str.replace(";", "/")).to_csv("slash.csv", index=False)
    assert "are not the model's" in run("predict", "m", "slash.csv", "--label", "tags").stderr
    assert micro in run("predict", "m", "slash.csv", "--label", 5, "--tag-separator", "/").stderr
    for data in ([], ["new.csv"]):
        table = frame(run("effects", "m", *data, "--csv")).query("term == 'travel'")
        assert table["words"][table["estimate"].idxmax()].startswith("wave")
    assert "paint" in run("topics", "m").stdout
    assert "needs one class" in fail("review", "m", "new.csv")
    assert "needs one class" in fail("predict", "m", "new.csv", "--precision", 0.9)


@pytest.mark.slow
def test_covariates_seeds_and_an_earlier_model(fit, run, fail, tmp_path, monkeypatch):
    (tmp_path / "seeds.csv").write_text('name,words\nEating,"food1, food2, unheard"\n')
    steering = ["--covariates", "branch,day", "--seed-words", "seeds.csv"]
    assert "'unheard'" in fit("--label", "desk", "--topics", 6, "--held-out", 0, *steering).stderr
    assert frame(run("topics", "m", "--csv")).iloc[0]["name"] == "Eating"
    model = topyro.load("m")
    expected = model.predict_proba(NEW["body"], covariates=NEW).max(axis=1)
    assert model.score(NEW["body"], NEW["desk"], covariates=NEW) > 0.8
    # A piece may hold only those levels that look like numbers.
    monkeypatch.setattr("topyro.cli.commands.predict.ROWS_AT_ONCE", 7)
    assert_allclose(frame(run("predict", "m", "new.csv"))["probability"], expected, atol=1e-4)
    monkeypatch.setattr("topyro.cli.commands.predict.ROWS_AT_ONCE", 1000)
    NEW.rename(columns={"branch": "shop"}).to_csv("shop.csv", index=False)
    assert "no column 'branch'; give --covariates" in fail("predict", "m", "shop.csv")
    renamed = run("predict", "m", "shop.csv", "--covariates", "shop,day")
    assert_allclose(frame(renamed)["probability"], expected, atol=1e-4)
    assert "average" in run("predict", "m", "shop.csv", "--covariates", "none").stderr

    (tmp_path / "m").rename("first")
    pd.concat([OLD[:140], NEW[:100]]).to_csv("both.csv", index=False)
    fit("--label", "desk", "--init", "first", *steering[:2], data="both.csv")
    assert topyro.load("m").estimator_.result_.sample.rows.min() >= 140
    first = frame(run("topics", "m", "--csv")).iloc[0]
    assert (first["name"], first["words"][:4]) == ("Eating", "food")


PLAIN = dict.fromkeys(field.name for field in fields(Choice)) | {"model": "logistic"}
PRICES = [f"{n}.{n % 7}9" for n in range(20)]


@pytest.mark.parametrize(
    ("classes", "advice"),
    [
        (["1", "2", "3"], "--target ordinal"),
        (list(map(str, range(20))), "For a measurement, give --target number"),
        (["Low", "Medium", "very high"], "--order LOWEST"),
        (["1 star", "2 stars", "3 stars"], "--order LOWEST"),
        (["billing|late", "billing|wrong", "post|late"], "--tag-separator '|'"),
        (["0", "1"], None),
        (["Paris, France", "Lyon, France", "good"], None),
        (["Food, drink", "Food", "Cars, vans"], None),
    ],
)
def test_classes_that_look_like_another_kind_name_its_flag(classes, advice):
    with warnings.catch_warnings(record=True, action="always") as caught:
        for flags in (PLAIN, PLAIN | {"target": "class"}):
            assert Choice(**flags).for_labels(classes * 3).kind.name == "class"
    assert [advice in str(each.message) for each in caught] == ([] if advice is None else [True])


@pytest.mark.parametrize(
    ("labels", "kind"),
    [
        (PRICES, "number"),
        ([*PRICES, "NA", None], "number"),
        ([f"${n * 150:,}" for n in range(20)] * 9, "number"),
        ([f"{n},50 €" for n in range(20)] * 9, "number"),
        ([f"{n}%" for n in range(20)] * 9, "number"),
        (["a|b", "a", "b|c"] * 9, "tags"),
        (["a, b", "a", "b"] * 9, "tags"),
        (["['a', 'b']", "['a']", "['b']"] * 9, "tags"),
        (list(TAGS.values()) * 9, "tags"),
        (PRICES * 9, None),
        (list(map(str, range(100, 900, 7))), None),
        ([f"t{n};u{n // 2}" for n in range(20)], None),
    ],
)
def test_labels_that_cannot_be_classes_are_taken_as_they_are_or_refused(labels, kind):
    if kind is not None:
        with pytest.warns(topyro.LabelWarning, match=f"read as by --target {kind}"):
            assert Choice(**PLAIN).for_labels(labels).kind.name == kind
    with pytest.raises(ValueError, match="For classes, give --target class"):
        Choice(**PLAIN | {"balanced": kind is not None}).for_labels(labels)
    assert Choice(**PLAIN | {"target": "class"}).for_labels(labels).kind.name == "class"


@pytest.mark.slow
def test_prices_are_fitted_as_a_number_with_no_flag(fit, run):
    prices = (OLD["dose"] * 1e10 + 2000).round(2)
    OLD.assign(price=prices.map("${:,.2f}".format)).to_csv("old.csv", index=False)
    assert "Held-out R²" in fit("--label", "price", "--topics", 6).stdout
    assert topyro.load("m").estimator_.target_range_ == (prices.min(), prices.max())
    assert "R²: 0." in run("predict", "m", "old.csv", "--label", "price").stderr


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("grade --target ordinal", "is not known. Give --order"),
        ("grade --order poor,fair", "--label has the label 'good', which is not in the order"),
        ("grade --order poor,poor", "once each"),
        ("grade --target number", "In the column 'grade'"),
        ("grade --target number --order a,b", "--target number cannot use --order"),
        ("tags --tag-separator ; --balanced", "--target tags cannot use --balanced"),
        ("body2 --target tags --tag-separator space", "2,400 tags, past the limit of 2,000"),
        ("dose --target number --model disc", "needs --model logistic"),
        ("dose --target number --model lda", "--model lda cannot use --target"),
        ("desk --covariates day,desk", "holds --label's column"),
        ("desk --covariates week", "no column 'week'; give --covariates"),
        ("desk --seed-words old.csv", "no column 'name'"),
        ("desk --init old.csv", "Cannot load old.csv"),
    ],
)
def test_flags_that_cannot_be_honoured_are_refused(fit, fail, flags, message):
    many = [" ".join(f"t{row}_{n}" for n in range(10)) for row in range(240)]
    OLD.assign(body2=many).to_csv("old.csv", index=False)
    start = ["fit", "old.csv", "-q", "--text", "body", "-o", "m", "--label"]
    assert message in fail(*start, *flags.split())


@pytest.mark.parametrize("flags", ["--interval 0.9", "--covariates day", "--tag-separator ;"])
def test_a_classifier_refuses_the_flags_of_other_models(fail, model, data, flags):
    assert " model " in fail("predict", model, data, *flags.split()).lower()
