"""What training does for every method."""

from dataclasses import dataclass, field, replace

import numpy as np
import numpyro
import numpyro.distributions as dist
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from quick_models import CONSTRAINED, quick
from toy_data import CLASSES, TOPICS, labelled_counts

import topyro
from topyro import diagnostics, interpret, models
from topyro.evaluation.shares import ShareReader
from topyro.inference.calibration import Scored, calibrate
from topyro.inference.prediction import Predictor
from topyro.inference.svi.step import Problem
from topyro.models.parts.proportions import Counted
from topyro.training.unsupervised import Unsupervised

X, Y = labelled_counts()
WORDS = [f"w{i}" for i in range(60)]


@dataclass(frozen=True)
class Known:
    """Returns the true topics, in reverse from its second fit on, and notes each corpus."""

    corpora: list = field(default_factory=list, compare=False)

    def fit(self, key, model, corpus):
        order = slice(None, None, -1 if self.corpora else 1)
        self.corpora.append(corpus)
        head = {"class_weights": 9 * np.eye(3, 6)[:, order], "class_intercepts": np.zeros(3)}
        return topyro.Fit(topics=TOPICS[order], doc_topic_prior=np.full(6, 0.1), head_params=head)


def known(**options):
    return topyro.LogisticLDA(6, inference=Known(), random_state=0, **options)


@pytest.mark.filterwarnings("ignore::topyro.FewGroupsWarning")
def test_the_first_fit_sees_neither_the_sample_nor_the_validation_documents():
    rows, groups = 1.0 + np.arange(120), np.arange(120) // 2  # a weight tells a row
    model = known(estimation_share=0.25).fit(X, Y, rows, groups=groups)
    first, last = (corpus.weights.astype(int) - 1 for corpus in model.inference_.corpora)
    aside = model.result_.sample.rows
    assert (len(aside), len(last)) == (30, 120)
    assert 64 <= len(first) <= 80
    assert not set(groups[first]) & set(groups[aside])


def test_findings_follow_a_refit_that_numbers_its_topics_otherwise():
    model = known(estimation_share=0.3).fit(*labelled_counts(400))
    table = interpret.effects(model).sort_values("estimate").groupby("term").tail(1)
    assert dict(zip(table["term"], table["topic"], strict=True)) == dict(
        zip(CLASSES, (5, 4, 3), strict=True)
    )


@pytest.mark.parametrize(
    ("options", "n_fits"),
    [({}, 2), ({"calibrate": False}, 1), ({"calibrate": False, "estimation_share": 0.2}, 2)],
)
def test_a_second_fit_is_made_only_for_documents_that_were_held_back(options, n_fits):
    model = known(**options).fit(X, Y)
    assert len(model.inference_.corpora) == n_fits
    assert (model.result_.sample is None) == ("estimation_share" not in options)
    assert (model.result_.calibration.scale == 1) == ("calibrate" in options)


def test_the_share_is_the_estimators_or_the_methods_but_not_both():
    method = replace(CONSTRAINED, estimation_share=0.3)
    for options in ({"inference": method}, {"estimation_share": 0.3}):
        assert len(quick("logistic-constrained", **options).fit(X, Y).result_.sample.rows) == 36
    with pytest.raises(ValueError, match="Give it once"):
        quick("logistic-constrained", inference=method, estimation_share=0.1).fit(X, Y)
    with pytest.raises(ValueError, match="estimation_share"):
        known(estimation_share=0.9).fit(X, Y)


def test_the_fit_of_a_subclass_is_the_one_that_runs():
    class Own(topyro.PredictionConstrained):
        def fit(self, key, model, corpus):
            return Known().fit(key, model, corpus)

    model = topyro.LogisticLDA(6, inference=Own()).fit(X, Y)
    assert_allclose(model.components_, TOPICS)
    assert len(model.result_.sample.rows) == 60


def test_labels_that_shaped_a_start_stay_known_through_plain_lda():
    between = topyro.LDA(init=known().fit(X, Y)).fit(X)
    assert known(init=between, estimation_share=0.2).fit(X, Y).result_.sample is None


def test_a_supervised_start_without_a_record_leaves_nothing_to_set_aside():
    earlier = known().fit(X, Y)
    earlier.result_ = replace(earlier.result_, seen=None)
    with pytest.warns(topyro.LeakageWarning, match="none is set aside"):
        assert known(init=earlier, estimation_share=0.2).fit(X, Y).result_.sample is None


def test_the_sample_is_read_as_new_documents_are():
    words = [f"w {i}" if i % 2 else f"w{i}" for i in range(60)]  # phrases are not read
    model = known(estimation_share=0.2).fit(X, Y, vocabulary=words)
    sample, fit = model.result_.sample, model.result_
    expected = ShareReader.of(fit.topics, fit.class_topics, words)(X[sample.rows].astype("f4"))
    assert_allclose(sample.proportions, expected, atol=0.03)


def test_a_refit_starts_from_the_topics_that_no_covariate_shaped():
    blind = topyro.Fit(topics=TOPICS, doc_topic_prior=np.ones(6), class_topics=np.ones((1, 6)))
    shaped = replace(blind, topics=TOPICS[::-1], without_covariates=blind)
    model = topyro.LogisticModel(n_words=60, n_topics=6)
    started = Unsupervised(topyro.VariationalEM()).warm_started(model, shaped)
    assert_allclose(started.topic_prior.start.T, TOPICS, rtol=1e-6)


def test_plain_lda_scores_the_words_that_it_set_aside():
    model = topyro.LDA(init=TOPICS, estimation_share=0.5, random_state=0).fit(*labelled_counts(600))
    new = diagnostics.perplexity(model, labelled_counts(600, seed=1)[0])
    assert model.settings_["n_held_out"] == 300
    assert model.settings_["held_out_perplexity"] == pytest.approx(new, rel=0.1)


@pytest.mark.parametrize("n", [5, 20, 200])
def test_a_run_of_right_answers_gives_no_more_certainty_than_its_length_bears(n):
    model = known(calibrate=False).fit(X, Y)
    labels, ones = np.arange(n, dtype="i4") % 3, np.ones(n)
    scores = 30 * np.eye(3)[labels]
    found = calibrate(model.model_, model.result_, [Scored(scores, ones, labels, ones, ones)])
    predictor = Predictor.of(model.model_, replace(model.result_, calibration=found))
    logits = predictor.logits(scores, ones)[0]
    doubt = 1 - np.exp(logits[0] - np.logaddexp.reduce(logits))
    assert 0.2 / n < doubt < 2 / n


@pytest.mark.parametrize("method", [topyro.VariationalEM(), topyro.PredictionConstrained()])
@pytest.mark.filterwarnings("ignore")
def test_calibration_reads_no_word_that_a_new_document_would_lack(method, monkeypatch):
    scored = []

    def noting(model, fit, found):
        scored.extend(found)
        return calibrate(model, fit, found)

    monkeypatch.setattr("topyro.inference.calibration.calibrate", noting)
    # Every other document has nothing but a word of its own.
    own = np.arange(60) % 2
    counts = np.hstack([X[:60].toarray() * (1 - own[:, None]), np.diag(own)])
    topyro.LogisticLDA(6, inference=method, random_state=0).fit(counts, Y[:60])
    assert 0 < np.mean(np.concatenate([each.lengths for each in scored]) == 0) < 1


def test_a_heads_initial_values_serve_a_number():
    @dataclass(frozen=True)
    class Started:
        def __call__(self, assignment, n_classes):
            return assignment @ numpyro.sample("w", dist.Normal().expand([6, n_classes]).to_event())

        def initial_values(self, rng, assignment, labels, n_classes):
            return {"w": np.full((6, n_classes), 7.0)}

    def response(scores):
        return dist.Normal(scores[:, 0], numpyro.sample("noise", dist.LogNormal()))

    model = topyro.LogisticModel(
        n_words=9, n_topics=6, n_classes=3, head=Started(), response=response
    )
    documents = Counted(np.ones((4, 6)), np.ones(4, "f4"), np.ones(4), {})
    start = model.outcome.initial(np.random.default_rng(0), documents)
    assert_allclose(start["w"], np.full((6, 1), 7))
    assert start["noise"] == pytest.approx(1, abs=0.11)


@pytest.mark.parametrize("sign", [1, 0, -1])
def test_svi_follows_the_programs_own_site_y(sign):
    """Both topics give every word alike, so only the label moves a token."""

    def program(model, batch):
        z = models.sample_assignments(batch, models.sample_proportions(model, batch))
        models.sample_words(batch, z, models.sample_topics(model))
        with models.each_document(batch):
            logits = sign * 20 * models.mean_assignments(batch, z)
            numpyro.sample("y", dist.Categorical(logits=logits), obs=batch.labels)

    model = topyro.LogisticModel(n_words=2, n_topics=2, n_classes=2, head=topyro.SoftmaxHead())
    batch = topyro.as_batch(topyro.Corpus.from_counts([[3, 3], [3, 3]], [0, 1]))
    given = {
        "topics_concentration": np.ones((2, 2), "f4"),
        "class_weights_loc": 9 * np.eye(2, dtype="f4"),
    }
    with numpyro.handlers.seed(rng_seed=0), numpyro.handlers.substitute(data=given):
        z = Problem(model, 5, own_program=program).traces(batch)[0]["z"]["value"]
    assert_allclose(z[0, 0, 0], 0.5 + sign / 2, atol=0.05)


def test_init_brings_its_seeds_unless_others_are_given(tmp_path):
    seeds = {"first": ["w0", "w1"]}
    topyro.LDA(6, seed_words=seeds, random_state=0).fit(X, vocabulary=WORDS).save(tmp_path / "m")
    later = topyro.LDA(init=topyro.load(tmp_path / "m")).fit(X, vocabulary=WORDS)
    third = topyro.LDA(init=later).fit(X, vocabulary=WORDS)
    assert third.seed_words_ == seeds
    assert np.flatnonzero(third.model_.topic_prior.pseudo_counts[:, 0]).tolist() == [0, 1]
    assert topyro.LDA(init=later, seed_words={}).fit(X).model_.topic_prior.n_seeded == 0


def test_a_topic_that_has_become_another_loses_its_name():
    class Swapping:
        def fit(self, key, model, corpus):
            return topyro.Fit(topics=TOPICS[[1, 0, 2, 3, 4, 5]], doc_topic_prior=np.ones(6))

    earlier = topyro.LDA(6, inference=Known()).fit(X)
    earlier = interpret.name_topics(earlier, {0: "moved", 2: "kept"})
    with pytest.warns(topyro.TopyroWarning, match=r"Topics \[0\] .*moved"):
        later = topyro.LDA(init=earlier, inference=Swapping()).fit(X)
    assert later.topic_names_.names == ("", "", "kept", "", "", "")


def test_a_sampler_refuses_weights_that_rounding_would_erase():
    with pytest.raises(ValueError, match="tf-idf"):
        quick("lda-gibbs").fit(X / X.max())


def test_held_out_elpd_reads_the_covariates():
    frame = pd.DataFrame({"label": Y})
    model = topyro.LDA(init=TOPICS, prevalence=topyro.DirichletRegression()).fit(
        X, covariates=frame
    )
    new, labels = labelled_counts(300, seed=1, mean_length=4)
    right, wrong = (
        diagnostics.held_out_elpd(model, new, covariates=pd.DataFrame({"label": each}))
        for each in (labels, np.roll(labels, 1))
    )
    gain = right.compare(wrong)
    assert gain.estimate > 3 * gain.standard_error
