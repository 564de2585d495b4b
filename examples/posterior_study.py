"""Do SciPy's signal and ndimage docstrings draw on each other's topics?

DiscLDA's blocks say that they never do. A Dirichlet prior on T lets them. Both posteriors are
sampled and checked, and then compared on docstrings that neither saw.
"""

import arviz as az
import numpy as np
from matplotlib import pyplot
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.model_selection import GroupShuffleSplit

import topyro
from topyro import diagnostics, interpret
from topyro.datasets import load_scipy_docstrings

corpus = load_scipy_docstrings()
rows = np.isin(corpus.labels, ["ndimage", "signal"])
texts, y = np.array(corpus.texts, object)[rows], corpus.labels[rows]
# Functions such as cheby1 and cheby2 have much the same text, so they stay on one side.
families = [name.rsplit(".")[-1][:4] for name in np.array(corpus.names)[rows]]
train, test = next(GroupShuffleSplit(test_size=0.3, random_state=0).split(texts, y, families))
vectoriser = CountVectorizer(stop_words="english", min_df=3, token_pattern=r"\b[a-zA-Z]{3,}\b")
X, new = vectoriser.fit_transform(texts[train]), vectoriser.transform(texts[test])
print(f"{len(train)} docstrings to fit, {len(test)} held out, {X.shape[1]} words")

posteriors = {}
for name, transform in [("blocks", None), ("prior on T", topyro.DirichletTransform())]:
    model = topyro.DiscLDA(
        2, 2, topic_transform=transform, inference=topyro.Gibbs(), random_state=0
    )
    model.fit(X, y[train], vocabulary=vectoriser.get_feature_names_out())
    posteriors[name] = model.sample_posterior(X, y[train])
    data = posteriors[name].to_arviz(log_likelihood=False)
    r_hat, size = az.rhat(data)["topics"].values, az.ess(data)["topics"].values
    print(
        f"{name}: R-hat has median {np.median(r_hat):.2f} and maximum {r_hat.max():.2f}; "
        f"ESS has median {np.median(size):.0f} and minimum {size.min():.0f}"
    )

blocks, free = posteriors.values()
gains = {}
for target, labels in (("words", None), ("labels", y[test])):
    base, variant = (diagnostics.held_out_elpd(each, new, labels) for each in (blocks, free))
    gains[target] = variant.compare(base)
    print(f"Blocks: {base}\nThe prior on T gains: {gains[target]}")

names = interpret.topic_table(free, 4)[["words", "built_for"]]
print(names.assign(excess=diagnostics.check_words(free, X).excess).round(2).to_string())
shares = interpret.class_topics(free, None).sort_values(["class", "topic"])
print(shares.filter(regex="class|topic|coefficient|r_hat").round(3).to_string(index=False))

figure, (left, right) = pyplot.subplots(1, 2, figsize=(11, 3.6), layout="constrained")
for shift, (label, part) in zip((-0.15, 0.15), shares.groupby("class"), strict=True):
    (points,) = left.plot(part["coefficient"], part["topic"] + shift, "o", label=label)
    ends = part["coefficient_low"], part["coefficient_high"]
    left.hlines(part["topic"] + shift, *ends, color=points.get_color())
left.set_yticks(range(len(names)), names["words"])
left.set(xlabel="Share that T gives the topic, with 95% interval")
left.legend()
right.hist(gains["words"].pointwise, bins=20)
right.axvline(0, color="black")
right.set(xlabel="Gain in a held-out docstring, in nats")
right.set(ylabel="Docstrings")
figure.savefig("posterior-study.png", dpi=80)
