"""Whether `interpret.wording` finds what was planted, at its size, and nothing else.

    python inference/wording_study.py [PART ...] [--runs N] [--methods NAME ...]

null     no difference in wording, under differences in prevalence and length, bursts and groups
planted  one side says three words of one topic more often; and what `effects` then says
blogs    poliblog5k: coin flips, also with lengths that differ; the words of each ideology
prior    poliblog5k: held-out perplexity on a validation split, by the rate of the deviations' prior

A simulated run has 600 documents and five overlapping topics, and fits its own topics. A finding is
an adjusted p-value below 0.05.
"""

import argparse
import warnings
from unittest import mock

import corpora
import numpy as np
import pandas as pd
from measuring import print_table
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer

import topyro
from topyro import LDA, TopyroWarning, diagnostics, interpret
from topyro.models.parts import content

N_DOCUMENTS, N_TOPICS, N_WORDS = 600, 5, 300
LEANING = {"lean": 4.0}
NULLS = {
    "alike": {},
    "prevalence": LEANING,
    "and lengths of 15 and 120": LEANING | {"lengths": (15, 120)},
    "and bursts": LEANING | {"lengths": (15, 120), "burst": 15},
    "bursts, a side of a tenth": LEANING | {"burst": 15, "part": 0.1},
    "60 authors": LEANING | {"n_authors": 60},
    "prevalence, 3 topics fitted": LEANING | {"n_fitted": 3},
    "prevalence, 8 topics fitted": LEANING | {"n_fitted": 8},
}
PLANTED = {
    "alike": {},
    "prevalence": LEANING,
    "and lengths and bursts": LEANING | {"lengths": (40, 120), "burst": 40},
    "words of another topic": {"borrowed": True},
    "those, and prevalence": LEANING | {"borrowed": True},
}


def simulate(
    rng,
    lean=1.0,
    lengths=(60, 60),
    burst=None,
    part=0.5,
    n_authors=None,
    gain=0.0,
    borrowed=False,
):
    """Counts, sides, authors, both sides' topics, the planted words, and the shares."""
    topics = 0.8 * rng.dirichlet(np.full(N_WORDS, 0.1), N_TOPICS) + 0.2 / N_WORDS
    authors = np.arange(N_DOCUMENTS) % (n_authors or N_DOCUMENTS)
    side = (rng.permutation(authors.max() + 1) < part * (authors.max() + 1))[authors].astype(int)
    alpha = np.full((2, N_TOPICS), 0.3)
    alpha[[1, 0], [0, 1]] *= lean
    shares = np.array([rng.dirichlet(alpha[each]) for each in side])
    both, planted = np.stack([topics, topics]), np.argsort(-topics[int(borrowed)])[3:6]
    both[1, 0, planted] += gain
    both /= both.sum(axis=2, keepdims=True)
    chances = np.einsum("dk,dkw->dw", shares, both[side])
    if n_authors:
        chances *= rng.gamma(2, size=(n_authors, N_WORDS))[authors]
    if burst:
        chances = rng.gamma(burst * chances) + 1e-12
    sizes = 2 + rng.poisson(np.array(lengths)[side] * rng.gamma(4, 1 / 4, N_DOCUMENTS))
    counts = rng.multinomial(sizes, chances / chances.sum(axis=1, keepdims=True))
    return sparse.csr_array(counts), side, authors if n_authors else None, both, planted, shares


def fitted(method, counts, side, n_topics=N_TOPICS, **options):
    model = LDA(n_topics, content="side", inference=getattr(topyro, method)(), random_state=0)
    return model.fit(counts, covariates={"side": side}, **options)


def null(runs, methods):
    rows = []
    for method in methods:
        for name, options in NULLS.items():
            options, found, rates = dict(options), [], []
            n_fitted = options.pop("n_fitted", N_TOPICS)
            for run in range(runs):
                counts, side, authors, *_ = simulate(np.random.default_rng(run), **options)
                # With content= too, the tests read the topics of this fit.
                model = LDA(n_fitted, inference=getattr(topyro, method)(), random_state=0)
                model.fit(counts)
                table = interpret.wording(model, counts, side, groups=authors, n_words=None)
                found.append((table["p_adjusted"] < 0.05).any())
                rates.append((table["p_value"] < 0.05).mean())
            rates = {"fits with a finding": f"{sum(found)} of {runs}", "p < 0.05": np.mean(rates)}
            rows.append({"method": method, "sides": name} | rates)
    print_table("No difference in wording", rows)


def planted(runs, methods):
    rows = []
    for method in methods:
        for name, options in PLANTED.items():
            found = [
                planted_run(np.random.default_rng(run), method, options) for run in range(runs)
            ]
            rows.append({"method": method, "sides": name} | pd.DataFrame(found).mean().to_dict())
    print_table("Three words planted", rows)


def planted_run(rng, method, options):
    counts, side, _, both, words, shares = simulate(rng, gain=0.04, **options)
    model = fitted(method, counts, side)
    own = np.corrcoef(both.mean(axis=0), model.components_)[:N_TOPICS, N_TOPICS:].argmax(axis=1)
    table = interpret.wording(model, counts, side, n_words=None)
    is_planted = table["word"].astype(int).isin(words) & (table["topic"] == own[0])
    hits, is_found = table[is_planted & (table["level"] == 1)], table["p_adjusted"] < 0.05
    truth = (both[1, 0] - both[0, 0])[hits["word"].astype(int)]
    effects = interpret.effects(model, counts, {"side": side}, "side").set_index("topic")
    moved = shares[side == 1, 0].mean() - shares[side == 0, 0].mean()
    is_leaning = "lean" in options
    return {
        "words found": (hits["p_adjusted"] < 0.05).sum() / len(words),
        "estimate / truth": hits["estimate"].sum() / len(words) / truth.mean(),
        "covered": ((hits["low"] < truth) & (truth < hits["high"])).sum() / len(words),
        "any other word": (is_found & ~is_planted).any(),
        "false effect": np.nan if is_leaning else (effects["p_adjusted"] < 0.05).any(),
        "effect / truth": effects["estimate"][own[0]] / moved if is_leaning else np.nan,
    }


def blog_counts():
    table, vectoriser = corpora.read_table("poliblog5k"), CountVectorizer(analyzer=str.split)
    counts = sparse.csr_array(vectoriser.fit_transform(table["text"]))
    return counts, table, vectoriser.get_feature_names_out()


def blogs(runs, methods):
    counts, table, words = blog_counts()
    model, rows = fitted(methods[0], counts, table["rating"], 20, vocabulary=words), []
    for name, part, kept in (("even", 0.5, 1), ("a tenth", 0.1, 1), ("one thinned", 0.5, 0.15)):
        found = []
        for run in range(runs):
            rng, thinned = np.random.default_rng(run), counts.copy()
            side = rng.random(len(table)) < part
            chances = np.where(side, kept, 1).repeat(np.diff(counts.indptr))
            thinned.data = rng.binomial(counts.data, chances)
            found.append((interpret.wording(model, thinned, side)["p_adjusted"] < 0.05).any())
        rows.append({"sides": name, "tables with a finding": f"{sum(found)} of {runs}"})
    print_table("Coin flips", rows)
    found = interpret.wording(model, counts, table["rating"])
    print(f"{(found['p_adjusted'] < 0.05).sum()} findings in {found['n_tests'].max():,} tests")
    listed = found[found["p_adjusted"] < 0.05].groupby(["words", "level"])["word"]
    print(listed.agg(lambda each: ", ".join(each[:8])).to_string())


def prior(runs, methods):
    counts, table, _ = blog_counts()
    train, side, rows = np.arange(len(table)) % 4 > 0, table["rating"].to_numpy(), []
    for method in methods:
        plain = LDA(20, inference=getattr(topyro, method)(), random_state=0).fit(counts[train])
        value = diagnostics.perplexity(plain, counts[~train])
        rows.append({"method": method, "rate": "no content", "perplexity": value})
        for rate in (2.0, 4.0, 8.0, 16.0):
            with mock.patch.object(content, "RATE", rate):
                model = fitted(method, counts[train], side[train])
            value = diagnostics.perplexity(model, counts[~train], covariates={"side": side[~train]})
            moved = (model.content_params_["content_coefficients"] != 0).mean()
            rows.append({"method": method, "rate": rate, "perplexity": value, "not 0": moved})
    print_table("The prior's rate", rows)


if __name__ == "__main__":
    parts = {each.__name__: each for each in (null, planted, blogs, prior)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*", default=list(parts), metavar="PART")
    parser.add_argument("--runs", type=int, default=40)
    parser.add_argument("--methods", nargs="+", default=["CollapsedVB"])
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", TopyroWarning)
    for part in arguments.parts:
        parts[part](arguments.runs, arguments.methods)
