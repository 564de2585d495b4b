from dataclasses import dataclass, field

import numpy as np
import pandas as pd
import pytest
from chance import most_by_chance
from matplotlib.figure import Figure
from scipy import optimize, sparse, special
from sklearn.metrics import log_loss
from toy_data import labelled_counts
from toy_encoder import Counting, encode
from toy_texts import labelled_texts

import topyro
from topyro import LDA, DiscLDA, LogisticLDA, SupervisedLDA, TextModel
from topyro.diagnostics import choose_topics, perplexity, plot_topic_choice, split_documents
from topyro.diagnostics.choosing.halves import Halves
from topyro.diagnostics.choosing.measures import coherence_over_chance
from topyro.diagnostics.choosing.table import _default_numbers

pytestmark = pytest.mark.filterwarnings("ignore::topyro.TopyroWarning")

EM = topyro.VariationalEM(seeding="nmf")
QUICK = {"inference": EM, "calibrate": False}
X, Y = labelled_counts(240)


@dataclass(frozen=True)
class Unfitted:
    """A method whose topics are noise, and that keeps the corpora that it is given."""

    corpora: list = field(default_factory=list, compare=False)

    def fit(self, key, model, corpus):
        self.corpora.append(corpus)
        topics = np.random.default_rng(0).dirichlet(np.ones(model.n_words), model.n_topics)
        return topyro.Fit(topics=topics, doc_topic_prior=np.ones(model.n_topics))

    def __deepcopy__(self, memo):
        return self


def suggested(table):
    return table["n_topics"][table["suggested"]].item()


def halves_of(model, documents=X, y=None, groups=None):
    return Halves.of(np.random.default_rng(0), model, documents, y, groups, None, None, {})


@pytest.mark.slow
@pytest.mark.parametrize("n_true", [3, 5])
def test_a_planted_number_is_found(n_true):
    rng = np.random.default_rng(n_true)
    topics = rng.dirichlet(np.full(300, 0.05), n_true)
    counts = rng.multinomial(40, rng.dirichlet(np.full(n_true, 0.15), 400) @ topics)
    table = choose_topics(LDA(inference=EM), counts, n_topics=[8, 2, 3, 5])
    assert table["n_topics"].tolist() == [1, 2, 3, 5, 8]
    assert suggested(table) == n_true
    stability = table.set_index("n_topics")["stability"]
    assert stability[n_true] > 0.95 > 0.8 > stability[8]


@pytest.mark.slow
def test_noise_of_any_length_has_no_topics_and_coin_flips_no_signal():
    chances, found = 1 / np.arange(1, 301), []
    for rng in map(np.random.default_rng, range(8)):
        counts = rng.multinomial(1 + rng.poisson(rng.gamma(2, 20, 200)), chances / chances.sum())
        table = choose_topics(LogisticLDA(**QUICK), counts, rng.integers(3, size=200), [2, 6])
        found.append(suggested(table) > 1 or table["stability"].max() > 0.2)
    assert np.mean(found) <= most_by_chance(len(found), 0.01)


def test_coherence_is_0_by_chance_for_common_and_rare_words_and_high_for_a_theme():
    rng, chances = np.random.default_rng(0), 1 / np.arange(1, 2001)
    counts = rng.multinomial(rng.poisson(rng.gamma(1, 30, 2000)), chances / chances.sum())
    counts[:200, 1000:1010] += 1
    tops = [np.arange(first, first + 10) for first in (0, 100, 1900, 1000)]
    *by_chance, theme = coherence_over_chance(tops, sparse.csr_array(counts))
    assert np.abs(by_chance).max() < 0.03
    assert theme > 0.6


@pytest.mark.slow
def test_a_codebook_gives_the_classes_where_there_are_no_labels():
    codebook = {"art": "paint0 paint1", "law": "court0 court1", "sea": "wave0 wave1"}
    model, texts = TextModel(DiscLDA(**QUICK)), labelled_texts(240)[0]
    table = choose_topics(model, texts, n_topics=[6], codebook=codebook)
    assert (table["n_shared_topics"][1], suggested(table), "loss" in table) == (3, 6, False)


@pytest.mark.slow
def test_vectors_shape_the_fits_and_no_passage_is_encoded_twice():
    texts, encoder = labelled_texts(240, 5)[0], Counting()
    table = choose_topics(TextModel(LDA(), encoder=encoder), texts, n_topics=[2, 6])
    assert suggested(table) == 6
    passages = [each for each in encoder.seen if any(text.startswith(each) for text in texts)]
    assert len(set(passages)) == len(passages) > 0
    vectors = encode(texts)
    assert suggested(choose_topics(TextModel(LDA()), texts, None, [6], embeddings=vectors)) == 6
    model = TextModel(LDA(6)).fit(texts, embeddings=vectors)
    assert perplexity(model, texts, embeddings=vectors) == perplexity(
        model, texts, embeddings=vectors[::-1]
    )


TARGETS = {
    "classes": (LogisticLDA(**QUICK), np.where(np.arange(240) % 7, Y.astype(object), None)),
    "disc": (DiscLDA(**QUICK), Y),
    "ordered": (LogisticLDA(response=topyro.Ordinal(["art", "law", "sea"])), Y),
    "number": (SupervisedLDA(), pd.Series(100.0 * (Y == "art"), index=np.arange(240)[::-1])),
    "tags": (LogisticLDA(), [{label, "any"} if label != "sea" else {label} for label in Y]),
}


@pytest.mark.slow
@pytest.mark.parametrize("name", TARGETS)
def test_every_kind_of_target_has_a_loss_that_topics_lower(name):
    table = choose_topics(TARGETS[name][0], X, TARGETS[name][1], [6])
    guess = {"number": 100**2 * 2 / 9, "tags": 4 * (np.log(3) - 2 / 3 * np.log(2))}
    assert table["loss"][0] == pytest.approx(guess.get(name, np.log(3)), rel=0.1)
    assert table["loss"][1] < table["loss"][0] / 2
    assert suggested(table) == 6


@pytest.mark.slow
def test_the_scores_are_those_of_the_other_half():
    halves = halves_of(LogisticLDA(**QUICK), y=Y)
    model, rows = halves.fit(0, n_components=6, random_state=0), halves.rows[1]
    scores, (observed, hidden) = halves.score(0, model, 10), split_documents(X[rows])
    own, totals = model.transform(observed) @ model.components_, X[halves.rows[0]].sum(axis=0)

    def loss(logits):
        a, b, c = special.softmax(logits)
        return -(hidden.toarray() * np.log(a * own + b * totals / totals.sum() + c / 60)).sum()

    best = optimize.minimize(loss, np.zeros(3)).fun
    assert scores.words.own.sum() == pytest.approx(best, rel=1e-5)
    expected = log_loss(Y[rows], model.predict_proba(X[rows]))
    assert scores.target.own.mean() == pytest.approx(expected, rel=1e-4)


def test_no_fit_sees_a_duplicate_or_the_group_of_a_document_that_it_scores():
    counts, groups = sparse.vstack([X, X[:60]]).tocsr(), np.arange(300) // 3
    first, second = halves_of(LDA(), counts, groups=groups).rows
    assert sorted([*first, *second]) == list(range(300))
    assert set(groups[first]).isdisjoint(groups[second])
    assert set(first % 240).isdisjoint(second % 240)


def test_each_number_is_fitted_to_the_same_halves_which_the_seed_moves():
    method = Unfitted()
    model = LDA(inference=method)
    tables = [choose_topics(model, X, n_topics=[2, 6], seed=seed) for seed in (0, 0, 1)]
    pd.testing.assert_frame_equal(*tables[:2])
    assert not tables[0].equals(tables[2])
    totals = np.array([each.counts.sum(axis=0) for each in method.corpora[:4]])
    np.testing.assert_array_equal(totals[:2], totals[2:])
    np.testing.assert_array_equal(totals[:2].sum(axis=0), X.sum(axis=0))
    assert model.n_components == "auto"
    assert not hasattr(model, "result_")


@pytest.mark.slow
def test_covariates_reach_the_fits_and_the_scores():
    counts, labels = labelled_counts(400, mean_length=4)
    model, frame = LDA(prevalence=topyro.DirichletRegression()), pd.DataFrame({"kind": labels})
    told, misled = (
        choose_topics(model, counts, n_topics=[6], covariates=each, groups=np.arange(400) // 2)
        for each in (frame, frame.sample(frac=1, random_state=0))
    )
    assert told["perplexity"][1] < misled["perplexity"][1]


@pytest.mark.slow
def test_a_phrase_does_not_give_away_its_words():
    rng = np.random.default_rng(0)
    pairs = [f"first{i} second{i}" for i in range(40)]
    texts = [". ".join(rng.choice(pairs, 6)) for _ in range(200)]
    halves = halves_of(TextModel(LDA(inference=Unfitted())), texts)
    model = halves.fit(0, n_components=2)
    assert pairs[0] in model.vocabulary_
    assert halves.score(0, model, 10).n_tokens < 0.55 * 12 * len(halves.rows[1])


@pytest.mark.slow
def test_a_text_model_gets_a_table_and_a_plot():
    texts, labels = labelled_texts(240)
    table = choose_topics(
        TextModel(DiscLDA(**QUICK), topyro.Tokeniser()), iter(texts), labels, [3, 6]
    )
    assert table[["n_class_topics", "n_shared_topics"]][1:].to_numpy().tolist() == [[1, 0], [1, 3]]
    assert suggested(table) == 6
    axes = plot_topic_choice(table, figure=Figure())
    names = "perplexity", "coherence", "exclusivity", "stability", "loss"
    for ax, name in zip(axes, names, strict=True):
        np.testing.assert_array_equal(ax.lines[0].get_ydata().astype(float), table[name])
        assert ax.lines[-1].get_xdata()[0] == 6


@pytest.mark.parametrize("n_classes", [2, 3, 20, 150])
def test_disc_lda_gets_exactly_the_number_of_topics(n_classes):
    for total in range(n_classes, 5 * n_classes):
        each, shared = DiscLDA()._sizes(total, n_classes).values()
        assert (each * n_classes + shared, each > 0, shared > 0) == (total, True, total > n_classes)


def test_the_default_numbers_suit_the_corpus_and_the_model():
    assert _default_numbers(halves_of(LDA())) == [2, 3, 5, 8, 12]
    assert _default_numbers(halves_of(DiscLDA(), y=np.arange(240) % 20)) == [24, 32, 48, 64]


@pytest.mark.parametrize(
    ("model", "arguments", "message"),
    [
        (LDA(), {"n_topics": []}, "2 or more"),
        (LDA(), {"n_topics": [2.5]}, "n_topics"),
        (LDA(), {"groups": np.arange(240) % 5}, "there are 5"),
        (LDA(), {"covariates": pd.DataFrame({"a": [1, 2]})}, "2 rows of covariates"),
        (LDA(init=np.ones((2, 60))), {}, "init="),
        (LDA(doc_topic_prior=[1, 1, 1]), {}, "With 2 topics.*doc_topic_prior"),
        (LogisticLDA(), {}, "requires y"),
        (DiscLDA(), {"y": Y, "n_topics": [2, 6]}, "at least 3 topics"),
        (LDA, {}, "topyro model"),
    ],
)
def test_what_cannot_be_compared_is_refused(model, arguments, message):
    with pytest.raises((ValueError, TypeError), match=message):
        choose_topics(model, X, **arguments)
