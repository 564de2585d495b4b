"""What a sweep costs, whether `sample_posterior` mixes on real text, and whether it covers.

python inference/posterior_study.py [sweeps] [mixing [LDA] [LogisticLDA] [DiscLDA]] [coverage]

Numbers after `mixing` are budgets of sweeps to compare, in place of the default.
"""

import sys
import time
import warnings
from dataclasses import replace

import arviz as az
import corpora
import jax
import numpy as np
import pandas as pd
from measuring import print_table
from sklearn.base import clone
from sklearn.feature_extraction.text import CountVectorizer

import topyro
from topyro.diagnostics.chain_alignment import aligned_posterior
from topyro.inference import runtime
from topyro.inference.gibbs.rules import choose_sweep
from topyro.kernels.topic_maps import BlockMap


def webkb_pages(n_pages=400):
    """A random sample of the training part, in the standard preparation."""
    texts, labels = corpora.read_texts("webkb", "train")
    rows = np.random.default_rng(0).permutation(len(texts))[:n_pages]
    vectoriser = CountVectorizer(analyzer=str.split, min_df=2)
    return vectoriser.fit_transform([texts[row] for row in rows]), labels[rows]


def cpu_seconds(step, n_steps):
    """The least of three mean times of `step()`, after one call that compiles."""
    times = []
    for count in (1, n_steps, n_steps, n_steps):
        began = time.process_time()
        for _ in range(count):
            jax.block_until_ready(step())
        times.append((time.process_time() - began) / count)
    return min(times[1:])


def sweep_seconds(model, corpus, sweep, n_steps=2):
    """One chain on one thread: a sweep over the tokens, and a draw of the head if there is one."""
    with runtime.running(1):
        chains = topyro.Gibbs(sweep=sweep).chains(jax.random.key(0), model, corpus)
        rng, state = np.random.default_rng(0), chains.start(0)
        state = chains.move(rng, state, adapt=True)
        chain, labels = state.chain, model.labels(state.head.params)

        def tokens():
            nonlocal chain
            chain = chains.sweeps(rng, chain, chains.priors, labels)
            return chain

        def head():
            return model.outcome.draw(rng, state.head, chains.assigned(chain), False)

        return cpu_seconds(tokens, n_steps), cpu_seconds(head, n_steps) if labels else 0.0


def sweep_rows(name, X, y, n_topics):
    corpus = topyro.Corpus.from_counts(X, y)
    plain = topyro.LogisticModel(n_words=corpus.n_words, n_topics=n_topics, topic_word_prior=0.05)
    head = topyro.SoftmaxHead(power=0.5)
    logistic = replace(plain, n_classes=corpus.n_classes, head=head, label_weight=1.0)
    for label, model, documents in [
        ("LDA", plain, topyro.Corpus.without_labels(corpus.counts)),
        ("LogisticLDA", logistic, corpus),
    ]:
        row = {"corpus": name, "model": label, "topics": n_topics}
        row["cells a token"] = corpus.n_words * n_topics / corpus.n_tokens
        for sweep in ("tokens", "documents"):
            seconds, of_head = sweep_seconds(model, documents, sweep)
            row[f"{sweep}, ms"] = 1e3 * seconds
        auto = choose_sweep("auto", model, corpus.n_tokens, 1)
        yield row | {"head, ms": 1e3 * of_head, "auto": auto}


def sweeps():
    r8, pages = corpora.load("r8")[:2], webkb_pages()
    cases = [("R8", *r8, 24), ("R8", *r8, 64), ("400 pages", *pages, 24), ("400 pages", *pages, 64)]
    print_table("CPU time of a sweep", [row for case in cases for row in sweep_rows(*case)])


def mixing_row(model, X, y, **options):
    """`sample_posterior`, judged by ArviZ on each topic's ten top words."""
    model.fit(X, y)
    began = time.process_time()
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        sampled = model.sample_posterior(X, y, **options)
    seconds, fit = time.process_time() - began, sampled.result_
    print(*(warning.message for warning in caught), sep="\n")
    top = np.argsort(-fit.topics[:, fit.posterior.words], axis=1)[None, None, :, :10]
    draws = aligned_posterior(sampled.model_, fit, fit.posterior).draws["topics"]
    entries = np.take_along_axis(draws, top, axis=3).reshape(*draws.shape[:2], -1).T
    r_hats = np.array([az.rhat(entry.T) for entry in entries], float)
    sizes = np.array([az.ess(entry.T, method="bulk") for entry in entries], float)
    return {
        "topics": len(fit.topics),
        "R-hat under 1.05": np.mean(r_hats < 1.05),
        "median R-hat": np.median(r_hats),
        "worst R-hat": r_hats.max(),
        "median ESS": np.median(sizes),
        "worst ESS": sizes.min(),
        "agreement with the fit": np.median(np.sqrt(fit.topics * model.components_).sum(axis=1)),
        "CPU s": seconds,
    }


def mixing():
    models = {
        "LDA": topyro.LDA(),
        "LogisticLDA": topyro.LogisticLDA(),
        "DiscLDA": topyro.DiscLDA(topic_transform=topyro.DirichletTransform()),
    }
    budgets = [{"max_sweeps": int(word)} for word in sys.argv if word.isdigit()] or [{}]
    for name in [name for name in models if name in sys.argv] or models:
        for budget in budgets:
            row = mixing_row(models[name].set_params(random_state=0), *webkb_pages(), **budget)
            print_table("sample_posterior on 400 WebKB pages", [{"model": name} | budget | row])


ALPHA, BETA, N_WORDS, N_NEW = 0.3, 0.2, 30, 20
PRIORS = {"doc_topic_prior": ALPHA, "topic_word_prior": BETA, "n_jobs": 1}
PRIOR_ON_T = topyro.DirichletTransform(concentration=30.0, smoothing=0.2)
HEAD = topyro.SoftmaxHead(prior_scale=3.0)
SIMULATED = {
    "LDA": topyro.LDA(3, **PRIORS),
    "LogisticLDA": topyro.LogisticLDA(3, head=HEAD, inference=topyro.VariationalEM(), **PRIORS),
    "DiscLDA": topyro.DiscLDA(1, 2, topic_transform=PRIOR_ON_T, calibrate=False, **PRIORS),
}


def simulate(name, rng, n_documents=60 + N_NEW, length=40):
    """Counts and labels from the prior of `SIMULATED[name]`, in NumPy, and the truth."""
    shares, truth = rng.dirichlet(np.full(3, ALPHA), n_documents), {}
    labels = rng.integers(2, size=n_documents)
    if name == "DiscLDA":
        prior = PRIOR_ON_T.pseudo_counts(BlockMap(2, 1, 2).dense())
        truth["transform"] = np.apply_along_axis(rng.dirichlet, 1, prior)
        shares = np.einsum("dlk,dk->dl", truth["transform"][labels], shares)
    truth["topics"] = rng.dirichlet(np.full(N_WORDS, BETA), shares.shape[1])
    assigned = rng.multinomial(length, shares)
    counts = rng.multinomial(assigned, truth["topics"]).sum(axis=1)
    if name == "LogisticLDA":
        weights = rng.normal(0, HEAD.prior_scale, (4, 2))
        logits = assigned / length @ weights[:3] + weights[3]
        labels = (logits + rng.gumbel(size=logits.shape)).argmax(axis=1)
    return counts, labels, truth, shares


def covered(name, seed, **options):
    """The share of each kind of quantity whose central 90% interval holds the truth."""
    X, y, truth, shares = simulate(name, np.random.default_rng(seed))
    given = X[:-N_NEW], y[:-N_NEW]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        model = clone(SIMULATED[name]).set_params(random_state=seed)
        model.fit(*given, **({} if name == "LDA" else {"classes": [0, 1]}))
        sampled = model.sample_posterior(*given, **options)
    # Numbered as the truth is, by the renumberings that leave the model unchanged.
    fit = replace(sampled.result_, **truth)
    aligned = aligned_posterior(sampled.model_, fit, fit.posterior)
    sampled.result_ = replace(fit, posterior=aligned)
    draws = {variable: np.concatenate(aligned.draws[variable]) for variable in truth}
    draws["proportions"] = sampled.sample_proportions(X[-N_NEW:], 99)
    found = {}
    for variable, value in (truth | {"proportions": shares[-N_NEW:]}).items():
        low, high = np.quantile(draws[variable], [0.05, 0.95], axis=0, method="weibull")
        found[variable] = np.mean((low <= value) & (value <= high))
    return found | {"mixed": fit.converged}


def coverage(n_data_sets=15):
    rows = []
    for name in SIMULATED:
        runs = pd.DataFrame([covered(name, seed) for seed in range(n_data_sets)]).astype(float)
        # The entries of one data set are dependent, so the error comes from the spread over sets.
        cells = {each: f"{runs[each].mean():.3f} ({runs[each].sem():.3f})" for each in runs}
        rows.append({"model": name} | cells)
    print_table("Coverage of 90% intervals (standard error)", rows)


if __name__ == "__main__":
    parts = [part for part in (sweeps, mixing, coverage) if part.__name__ in sys.argv]
    for part in parts or (sweeps, mixing, coverage):
        part()
