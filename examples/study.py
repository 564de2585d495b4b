"""What did liberal and conservative blogs write about in 2008, when, and in which words?

    python examples/study.py poliblog5k.csv

The steps are those of stm's vignette. docs/study.md reads the output, and says how to get the file:
the poliblog5k sample of Eisenstein and Xing (2010), with the columns text, rating, day and blog.
"""

import sys

import pandas as pd
from matplotlib import pyplot
from sklearn.feature_extraction.text import CountVectorizer

from topyro import LDA, LogisticNormal, diagnostics, interpret

# Each name is keyed by a word of its topic, as another version may number the topics differently.
NAMES = {
    "film": "Life and culture",
    "mortgag": "Financial crisis",
    "tax": "Taxes and energy",
    "hillari": "Democratic primary",
    "iraqi": "Iraq",
    "poll": "Polls",
    "iran": "Iran and Israel",
    "court": "Courts and rights",
    "wright": "Obama's associates",
    "climat": "Climate",
    "pakistan": "Terrorism",
    "cheney": "Bush administration",
    "blagojevich": "Blagojevich",
    "huckabe": "Republican primary",
    "mccain": "McCain's campaign",
    "franken": "Races for Congress",
}


def show(table, columns):
    print(table[columns].round(3).to_string(index=False), end="\n\n", flush=True)


posts = pd.read_csv(sys.argv[1])
# The posts are stems in no order, so there are no phrases for a TextModel to find.
vectoriser = CountVectorizer(analyzer=str.split)
X, words = vectoriser.fit_transform(posts["text"]), vectoriser.get_feature_names_out()

sizes = diagnostics.choose_topics(
    LDA(prevalence=LogisticNormal()), X, n_topics=[10, 20, 40], vocabulary=words
)
show(sizes, ["n_topics", "perplexity", "coherence", "exclusivity", "stability", "suggested"])

covariates = posts[["rating", "day"]]
model = LDA(20, prevalence=LogisticNormal(), content="rating", random_state=0)
model.fit(X, covariates=covariates, vocabulary=words)
topic_of = dict(zip(words, model.components_.argmax(axis=0).tolist(), strict=True))
interpret.name_topics(model, {topic_of[word]: name for word, name in NAMES.items()})
topics = interpret.topic_table(model, 6)
show(topics, ["topic", "name", "share", "words", "role"])

formula, liberal = "rating + bs(day, df=8)", "rating[T.Liberal]"
by_post = interpret.effects(model, X, posts, formula)
# A rating belongs to a blog, so a claim about ideology at large rests on six of them.
by_blog = interpret.effects(model, X, posts, formula, groups=posts["blog"])
for table in (by_post, by_blog):
    for term in (liberal, "bs(day, df=8)"):
        found = table.loc[table["term"] == term, "p_adjusted"] < 0.05
        print(f"{found.sum()} of {len(found)} topics differ by {term}")
    rows = table[table["term"] == liberal].nsmallest(4, "p_value")
    show(rows, ["name", "estimate", "low", "high", "p_adjusted"])

wording = interpret.wording(model, X, posts)
found = wording[wording["p_adjusted"] < 0.05]
print(found.groupby(["topic", "name", "level"])["word"].agg(" ".join).to_string(), end="\n\n")

pairs = interpret.topic_correlations(model, X, posts, formula)
found = pairs[pairs["p_adjusted"] < 0.05]
print(f"{len(found)} of {len(pairs)} pairs are linked")
show(found.head(5), ["topic", "name", "other", "other_name", "estimate", "low", "high"])

figure, axes = pyplot.subplots(2, 2, figsize=(15, 12), layout="constrained")
interpret.plot_effects(by_post, liberal, ax=axes[0, 0])
events = [topic_of[word] for word in ("hillari", "mccain", "mortgag", "blagojevich")]
interpret.plot_trend(model, X, posts, formula, over="day", topics=events, ax=axes[0, 1])
interpret.plot_wording(wording, topic_of["mccain"], ax=axes[1, 0])
interpret.plot_correlations(pairs, ax=axes[1, 1])
figure.savefig("study.png", dpi=80)
print(interpret.methods_paragraph(model, by_post, wording, pairs), end="\n\n", flush=True)

# Short chains rank the topics. Intervals for their words would need the default budget.
posterior = model.sample_posterior(X, covariates=covariates, n_chains=2, n_draws=10, max_sweeps=60)
check = diagnostics.check_words(posterior, X, covariates=covariates, n_draws=4)
checked = topics.assign(excess=check.excess[topics["topic"]])
show(checked.sort_values("excess", ascending=False), ["topic", "name", "excess", "words"])
