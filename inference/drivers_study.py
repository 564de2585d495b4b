"""Whether `interpret.drivers` finds which topics move an outcome, and by how much.

    python inference/drivers_study.py [PART ...] [--runs N]

noise   simulated reviews that are read by their true topics, from easy to hopeless; and coin flips
fits    reviews of 30 tokens and six topics, under the default LDA and SupervisedLDA
cebab   restaurant reviews, beside the effects that were measured by editing them

In the simulation the first topic raises the rating and the second lowers it. The third only goes
along with the first. A run is one new corpus, and "named" means an adjusted p-value below 0.05.
"""

import argparse
import warnings

import corpora
import numpy as np
from measuring import print_table
from scipy import sparse

from topyro import LDA, SupervisedLDA, TextModel, TopyroWarning, interpret
from topyro.evaluation.shares import ShareReader
from topyro.evaluation.slopes import trade_offs, within_documents
from topyro.interpret.findings.tables import holm

N_WORDS, CONCENTRATION, SLOPES, NOISE = 300, 1.8, (3.0, -2.0), 0.5
# In stars, as an aspect is edited from negative to positive (Abraham et al. 2022).
EDITED = {"food": 1.9, "service": 1.3, "ambiance": 1.0, "noise": 0.7}


def topics_for(rng, n_topics, common=0.0):
    """`common` is the share of each topic's tokens that any topic would use as much."""
    return (1 - common) * rng.dirichlet(np.full(N_WORDS, 0.05), n_topics) + common / N_WORDS


def reviews(rng, topics, n_documents, length):
    """Counts, ratings, and each topic's true slope against the others."""
    n_topics = len(topics)
    shares = rng.dirichlet(np.full(n_topics, CONCENTRATION / n_topics), n_documents)
    moved = rng.uniform(0, 0.6, n_documents) * shares[:, 0]
    shares[:, 0] -= moved
    shares[:, 2] += moved
    lengths = 1 + rng.poisson((length - 1) * rng.gamma(3, 1 / 3, n_documents))
    slopes, mean = np.pad(SLOPES, (0, n_topics - 2)), shares.mean(axis=0)
    ratings = 3 + shares @ slopes + rng.normal(0, NOISE, n_documents)
    counts = sparse.csr_array(rng.multinomial(lengths, shares @ topics))
    return counts, ratings, (slopes - mean @ slopes) / (1 - mean)


def by_true_topics(topics, counts, outcome, corrected=True):
    """Rows of the estimates, the two ends and the adjusted p-values."""
    reader, ones = ShareReader.of(topics, np.ones((1, len(topics)))), np.ones(len(outcome))
    shares, lengths = reader(counts), reader.lengths(counts)
    within = corrected * within_documents(shares, ones, lengths, reader.covariance_in(counts, ones))
    given = ones[:, None], ones, np.arange(len(ones)), lengths, within
    tests, low, high = trade_offs(outcome[:, None], shares, *given)
    return np.vstack([tests.estimate, low, high, holm(tests.p_value)])


def summary(runs):
    """From runs x (estimate, low, high, adjusted p-value, truth) x topics."""
    estimate, low, high, p_value, truth = np.moveaxis(np.array(runs), 1, 0)
    covered, ratio = (low <= truth) & (truth <= high), estimate[:, :2] / truth[:, :2]
    return {
        "estimate / truth": " and ".join(f"{each:.2f}" for each in ratio.mean(axis=0)),
        "within 20%": np.mean(np.abs(ratio - 1) < 0.2),
        "drivers covered": covered[:, :2].mean(),
        "all covered": covered.mean(),
        "drivers named": np.mean(p_value[:, :2] < 0.05),
        "companion named": np.mean(p_value[:, 2] < 0.05),
    }


def noise(n_runs):
    rows = []
    for n_topics, n_documents, length, common, corrected in [
        (6, 1000, 30, 0.0, False),
        (6, 1000, 30, 0.0, True),
        (6, 1000, 10, 0.5, False),
        (6, 1000, 10, 0.5, True),
        (20, 1500, 15, 0.5, True),
        (30, 300, 8, 0.5, True),
    ]:
        runs, false = [], []
        for rng in map(np.random.default_rng, range(5 * n_runs)):
            topics = topics_for(rng, n_topics, common)
            counts, ratings, truth = reviews(rng, topics, n_documents, length)
            runs.append([*by_true_topics(topics, counts, ratings, corrected), truth])
            # A rare class that only length bears on.
            coins = rng.random(n_documents) < np.where(counts.sum(axis=1) < length / 2, 0.3, 0.03)
            false.append(by_true_topics(topics, counts, 1.0 * coins, corrected)[3].min() < 0.05)
        sizes = {"topics": n_topics, "documents": n_documents, "tokens": length}
        row = sizes | {"common words": common, "corrected": corrected} | summary(runs)
        rows.append(row | {"coin flips named": np.mean(false)})
    print_table(f"The true topics, {5 * n_runs} runs each", rows)


def fits(n_runs):
    rows = []
    for estimator in (LDA, SupervisedLDA):
        runs, n_right = [], 0
        for seed in range(n_runs):
            topics = topics_for(rng := np.random.default_rng(seed), 6)
            counts, ratings, truth = reviews(rng, topics, 1000, 30)
            model = estimator(random_state=seed).fit(counts, ratings)
            # Pieces of one topic are given one name, as a reader would give them.
            closest = (np.sqrt(model.components_) @ np.sqrt(topics).T).argmax(axis=1)
            n_right += sorted(closest) == list(range(6))
            interpret.name_topics(model, {k: str(true) for k, true in enumerate(closest)})
            table = interpret.drivers(model, *[counts, ratings] * (estimator is LDA))
            # A topic that the fit lacks counts as missed.
            table = table.set_index("name").reindex(map(str, range(6)))
            columns = table[["estimate", "low", "high", "p_adjusted"]].fillna({"estimate": 0})
            runs.append([*columns.to_numpy().T, truth])
        rows.append({"model": estimator.__name__, "six topics": n_right / n_runs} | summary(runs))
    print_table(f"Default fits to 1,000 reviews of 30 tokens, {n_runs} runs each", rows)


def cebab(n_runs):
    data = corpora.read_table("cebab")
    texts, stars = data["text"].tolist(), data["stars"].to_numpy(float)
    sides = {
        aspect: [(f"{aspect} positive" in m) - (f"{aspect} negative" in m) for m in data["aspects"]]
        for aspect in EDITED
    }
    for estimator in (SupervisedLDA, LDA):
        model = TextModel(estimator(random_state=0)).fit(texts, stars)
        table = interpret.drivers(model, *[texts, stars] * (estimator is LDA), n_words=5)
        name, found = estimator.__name__, table[table["q_value"] < 0.05].sort_values("estimate")
        title = f"{name}: of {len(table)} topics in {table['n_documents'][0]:,} reviews, q < 0.05"
        columns = ["words", "estimate", "low", "high", "p_adjusted", "q_value"]
        print_table(title, found[columns].to_dict("records"))
        # The slopes know nothing of the marks. Those only say how far an aspect moves the shares.
        moves = interpret.effects(model, texts, sides, " + ".join(sides))
        slopes, rows = table["estimate"] * (1 - model.transform(texts).mean(axis=0)), []
        for aspect, edited in EDITED.items():
            change = 2 * moves.loc[moves["term"] == aspect, "estimate"].to_numpy()
            row = {"aspect": aspect, "edited": edited, "by the slopes": change @ slopes}
            for side, topic in (("negative", change.argmin()), ("positive", change.argmax())):
                row[f"{side} topic"] = f"{table['words'][topic]}: {table['estimate'][topic]:+.1f}"
            rows.append(row)
        print_table(f"{name}: stars gained as an aspect goes from negative to positive", rows)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (noise, fits, cebab)}
    parser = argparse.ArgumentParser()
    parser.add_argument("parts", nargs="*", help=", ".join(parts))
    parser.add_argument("--runs", type=int, default=40)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", TopyroWarning)
    for part in arguments.parts or parts:
        parts[part](arguments.runs)
