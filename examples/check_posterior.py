"""Sample DiscLDA's posterior, check that the chains agree, and compare two models by LOO."""

import arviz as az
import numpy as np

import topyro

topics = {
    "law": ["court", "judge", "appeal", "verdict", "jury"],
    "sea": ["ship", "harbour", "tide", "sail", "anchor"],
    "money": ["price", "debt", "trade", "profit", "tax"],
    "weather": ["rain", "wind", "storm", "frost", "cloud"],
}
vocabulary = np.concatenate(list(topics.values()))

# Each document mixes the topic of its class with money and weather.
rng = np.random.default_rng(0)
y = np.tile(["law", "sea"], 20)
shares = [rng.dirichlet([0.5, 0.05, 0.3, 0.3] if c == "law" else [0.05, 0.5, 0.3, 0.3]) for c in y]
X = rng.multinomial(25, np.repeat(shares, 5, axis=1) / 5)

posteriors = {}
for name, transform in [
    ("fixed blocks", topyro.BlockTransform()),
    ("prior on T", topyro.DirichletTransform(concentration=30, smoothing=0.2)),
]:
    model = topyro.DiscLDA(
        n_class_topics=1,
        n_shared_topics=2,
        topic_transform=transform,
        doc_topic_prior=0.3,
        topic_word_prior=0.2,
        inference=topyro.Gibbs(n_chains=2, n_burn_in=100, n_draws=100, thin=2),
        random_state=0,
    ).fit(X, y, vocabulary=vocabulary)
    posteriors[name] = data = model.to_arviz()
    print(f"{name}: largest R-hat of the topics {az.rhat(data)['topics'].max().item():.2f}")

# Where the first source topic of "law" sends its tokens.
where = {"class": ["law"], "source_topic": [0]}
print(az.summary(posteriors["prior on T"], var_names=["transform"], coords=where))
print(az.compare(posteriors))
