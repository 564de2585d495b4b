"""Numbers, ordered classes, tags, covariates and seed words, on real corpora.

    python inference/targets_study.py [--validation] [--seeds N] [PART ...]

The parts are number, intervals, ordinal, tags, shuffled, covariates, dmr_speed and steering.
Settings are chosen with --validation, which never reads a test part.
"""

import argparse
import warnings

import corpora
import jax.numpy as jnp
import numpy as np
import numpyro.distributions as dist
import pandas as pd
from measuring import print_table, timed, token_lists
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.metrics import f1_score, r2_score

import topyro
from topyro import LDA, LogisticLDA, SupervisedLDA, TextModel, diagnostics, interpret
from topyro.evaluation.signal import no_signal

TASKS = {
    "scale": ("scale", "rating", SupervisedLDA),
    "stars": ("scale", "stars", lambda **more: LogisticLDA(response=topyro.Ordinal(), **more)),
    "sst5": ("sst5", "label", lambda **more: LogisticLDA(response=topyro.Ordinal(), **more)),
    "reuters90": ("reuters90", "labels", LogisticLDA),
}
SEEDS = {
    "rec.sport.hockey": ["hockey", "nhl", "goal"],
    "sci.space": ["space", "nasa", "orbit"],
    "soc.religion.christian": ["god", "jesus", "church"],
    "comp.graphics": ["graphics", "image", "polygon"],
}


def mean(rows):
    return pd.DataFrame(rows).mean().to_dict()


def fitted(task, options):
    """The task's models, one for each seed, with its tables and target column."""
    corpus, column, make = TASKS[task]
    train, test = corpora.split_table(corpus, options.validation)
    models = [
        TextModel(make(random_state=s)).fit(train["text"], train[column]) for s in options.seeds
    ]
    return models, train, test, column


def measured(models, train, test, column):
    """The first model beside its baselines, and coherence beside plain LDA's."""
    found = interpret.evaluate(models[0], train["text"], train[column], test["text"], test[column])
    X = models[0].count(train["text"])
    plain = LDA(len(models[0].estimator_.components_), random_state=0).fit(X)
    npmi = [diagnostics.coherence(model.estimator_, X).mean() for model in models]
    return {f"baseline's {each.name}": each.baseline for each in found.measures} | {
        "NPMI - LDA's": np.mean(npmi) - diagnostics.coherence(plain, X).mean()
    }


def slda_r_squared(train, test, n_topics=30, n_sweeps=300):
    import tomotopy

    vectoriser = CountVectorizer(stop_words="english", min_df=5, max_df=0.25)
    known, new = vectoriser.fit_transform(train["text"]), vectoriser.transform(test["text"])
    centre, unit = train["rating"].mean(), train["rating"].std()
    peer = tomotopy.SLDAModel(k=n_topics, vars="l", nu_sq=[10.0], glm_param=[0.3], seed=0)
    for words, rating in zip(token_lists(known), train["rating"], strict=True):
        peer.add_doc(words, y=[(rating - centre) / unit])
    peer.train(n_sweeps, workers=1)
    documents = [peer.make_doc(words) for words in token_lists(new)]
    peer.infer(documents, workers=1)
    return r2_score(test["rating"], centre + unit * np.ravel(peer.estimate(documents)))


def number(options):
    models, train, test, column = found = fitted("scale", options)
    rows = []
    for model in models:
        low, high = model.predict_interval(test["text"], 0.9).T
        rows.append(
            {
                "R²": model.score(test["text"], test[column]),
                "90% cover": test[column].between(low, high).mean(),
            }
        )
    print_table(
        "scale", [mean(rows) | measured(*found) | {"tomotopy's R²": slda_r_squared(train, test)}]
    )


def poisson(scores):
    return dist.Poisson(jnp.exp(scores[:, 0]))


def coverage(model, documents, truth):
    """Of 90% intervals, in each fifth of the predictions from low to high, and in all."""
    low, high = model.predict_interval(documents, 0.9).T
    covered = ((low <= truth) & (truth <= high))[np.argsort(model.predict(documents))]
    fifths = {f"fifth {n + 1}": part.mean() for n, part in enumerate(np.array_split(covered, 5))}
    return fifths | {"all": covered.mean(), "lowest end": low.min(), "highest end": high.max()}


def intervals(options):
    """Skewed targets that follow a simulated topic, and real ratings on a bounded scale."""
    source, rows = topyro.LogisticModel(n_words=300, n_topics=6, doc_topic_prior=0.3), []
    X, _, truth = topyro.models.simulate(source, [60] * 6000)
    for seed in options.seeds:
        rng, strength = np.random.default_rng(seed), 4 * np.asarray(truth["theta"])[:, seed % 6]
        targets = {
            "lognormal": (None, np.exp(strength + rng.normal(0, 0.6, 6000))),
            "counts, with a Poisson response": (poisson, rng.poisson(np.exp(strength))),
        }
        for name, (response, y) in targets.items():
            model = SupervisedLDA(8, response=response, random_state=seed).fit(X[:2000], y[:2000])
            rows.append({"target": name} | coverage(model, X[2000:], y[2000:]))
        for corpus, column in (("sst5", "label"), ("scale", "stars")):
            train, test = corpora.split_table(corpus, options.validation)
            model = TextModel(SupervisedLDA(random_state=seed)).fit(train["text"], train[column])
            found = coverage(model, test["text"], test[column].to_numpy())
            rows.append({"target": f"{corpus}, {column}"} | found)
        print(rows[-4:], flush=True)
    means = pd.DataFrame(rows).groupby("target", sort=False).mean().reset_index()
    print_table("The share that 90% intervals cover", means.to_dict("records"))


def ordinal(options):
    for task in ("stars", "sst5"):
        models, train, test, column = found = fitted(task, options)
        plain = [
            TextModel(LogisticLDA(random_state=s)).fit(train["text"], train[column])
            for s in options.seeds
        ]
        errors = {
            name: np.mean(
                [np.abs(model.predict(test["text"]) - test[column]).mean() for model in group]
            )
            for name, group in (("ordinal", models), ("unordered", plain))
        }
        print_table(f"{task}, mean error in steps", [errors | measured(*found)])


def tags(options):
    models, _, test, column = found = fitted("reuters90", options)
    names, rows = models[0].classes_, []
    truth = np.array([np.isin(names, row) for row in test[column]])
    for model in models:
        given = model.predict_proba(test["text"]) > model.estimator_.thresholds_
        rows.append(
            {
                f"{kind} F1": f1_score(truth, given, average=kind, zero_division=0)
                for kind in ("micro", "macro")
            }
        )
    print_table("reuters90", [mean(rows) | measured(*found)])


def errors(table):
    tested = table.dropna(subset="p_value")
    return {
        "discovery": (tested["p_adjusted"] < 0.05).any(),
        "miss 0": (tested["p_value"] < 0.05).mean(),
    }


def shuffled(options, n_documents=600, n_runs=20):
    """Each kind of target, dealt to the documents at random."""
    rng, rows = np.random.default_rng(0), []
    for task in ("scale", "sst5", "reuters90"):
        corpus, column, make = TASKS[task]
        table, runs = corpora.read_table(f"{corpus}-train").sample(n_documents, random_state=0), []
        X = CountVectorizer(min_df=5, stop_words="english").fit_transform(table["text"])
        for seed in range(n_runs):
            model = make(random_state=seed).fit(X, table[column].iloc[rng.permutation(n_documents)])
            owned = interpret.topic_table(model).get("class", pd.Series()).notna().sum()
            runs.append(
                errors(interpret.effects(model))
                | {"owned": owned, "verdict": no_signal(model.result_.sample) is not None}
            )
        rows.append({"task": task} | mean(runs))
    print_table(f"Shuffled targets, {n_runs} runs", rows)


def covariates(options, n_runs=20):
    table, rng = corpora.read_table("gadarian"), np.random.default_rng(0)

    def effect(treatment, seed):
        frame = pd.DataFrame({"treatment": treatment})
        model = TextModel(LDA(3, prevalence=topyro.DirichletRegression(), random_state=seed))
        return interpret.effects(
            model.fit(table["text"], covariates=frame), table["text"], frame, "treatment"
        )

    best = pd.concat(
        effect(table["treatment"], seed).nlargest(1, "estimate") for seed in options.seeds
    )
    print_table("gadarian", best[["estimate", "low", "high", "words"]].to_dict("records"))
    runs = [errors(effect(rng.permutation(table["treatment"]), seed)) for seed in range(n_runs)]
    print_table(f"A shuffled treatment, {n_runs} runs", [mean(runs)])


def dmr_speed(options, n_topics=20, step=20, most=600):
    """Both read half of each held-out document with its own inference, and score the other half."""
    import tomotopy

    table = corpora.read_table("poliblog5k")
    X = CountVectorizer(analyzer=str.split, min_df=2).fit_transform(table["text"])
    held = np.random.default_rng(0).random(len(table)) < 0.2
    X = X[:, X[~held].sum(axis=0).A1 > 0]
    seen, hidden = diagnostics.split_documents(X[held])

    def perplexity(proportions, topics):
        rows, columns = hidden.nonzero()
        chances = np.einsum("nk,kn->n", proportions[rows], topics[:, columns])
        return float(np.exp(-np.average(np.log(chances), weights=hidden[rows, columns])))

    frame, model = (
        table[["rating"]],
        LDA(n_topics, prevalence=topyro.DirichletRegression(), random_state=0),
    )
    _, seconds = timed(lambda: model.fit(X[~held], covariates=frame[~held]))
    ours = perplexity(model.transform(seen, covariates=frame[held]), model.components_)
    peer, spent, theirs = tomotopy.DMRModel(k=n_topics, eta=0.05, seed=0), 0.0, np.inf
    for words, rating in zip(token_lists(X[~held]), table["rating"][~held], strict=True):
        peer.add_doc(words, metadata=rating)
    while theirs > ours and peer.global_step < most:
        spent += timed(peer.train, step)[1]
        pairs = zip(token_lists(seen.astype(int)), table["rating"][held], strict=True)
        proportions = np.array(
            peer.infer([peer.make_doc(w, metadata=r) for w, r in pairs], iterations=30)[0]
        )
        topics = np.zeros((n_topics, X.shape[1]))
        topics[:, list(map(int, peer.used_vocabs))] = [
            peer.get_topic_word_dist(k) for k in range(n_topics)
        ]
        theirs = perplexity(proportions, topics)
    found = {
        "perplexity": ours,
        "s": seconds,
        "tomotopy's": theirs,
        "its s": spent,
        "its sweeps": peer.global_step,
    }
    print_table("poliblog5k, 20 topics", [found])


def numbers_kept(earlier, later):
    """The share of the seeded topics whose match has their number. Spare ones may all be alike."""
    _, ours, theirs = np.intersect1d(earlier.vocabulary_, later.vocabulary_, return_indices=True)
    order = diagnostics.match_topics(
        earlier.estimator_.components_[:, ours], later.estimator_.components_[:, theirs]
    )
    return np.mean(order[: len(SEEDS)] == np.arange(len(SEEDS)))


def steering(options, n_topics=7):
    train, labels, test, truth = corpora.split_texts("raw", options.validation)
    train, test = (
        np.array(texts, object)[np.isin(y, list(SEEDS))]
        for texts, y in ((train, labels), (test, truth))
    )
    labels, truth, rows = *(y[np.isin(y, list(SEEDS))] for y in (labels, truth)), []
    for seed in options.seeds:
        model = TextModel(LDA(n_topics, seed_words=SEEDS, random_state=seed)).fit(train)
        later = TextModel(LDA(init=model, random_state=seed)).fit(test)
        plain = TextModel(LDA(init=model, seed_words={}, random_state=seed)).fit(test)
        for name, fit, texts, groups in (
            ("seeded", model, test, truth),
            ("init", later, train, labels),
            ("init without its seeds", plain, train, labels),
        ):
            largest = fit.transform(texts).argmax(axis=1)
            scores = {
                group: f1_score(groups == group, largest == k) for k, group in enumerate(SEEDS)
            }
            rows.append({"fit": name} | scores | {"numbers kept": numbers_kept(model, fit)})
    means = pd.DataFrame(rows).groupby("fit", sort=False).mean().reset_index()
    print_table("F1 of an unseen document's largest topic", means.to_dict("records"))


if __name__ == "__main__":
    parts = {
        part.__name__: part
        for part in (number, intervals, ordinal, tags, shuffled, covariates, dmr_speed, steering)
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--validation", action="store_true")
    parser.add_argument("--seeds", type=lambda n: range(int(n)), default=range(3))
    options = parser.parse_args()
    warnings.simplefilter("ignore", UserWarning)
    for part in options.parts:
        parts[part](options)
