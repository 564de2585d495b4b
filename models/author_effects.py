"""A random effect for each author: some reviewers rate everything higher than others do.

The rating is a site that the program adds to LDA. Its pull on each token comes from autodiff.
"""

import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
import pandas as pd

import topyro
from topyro import models
from topyro.diagnostics import match_topics


def program(model, batch):
    z = models.sample_assignments(batch, models.sample_proportions(model, batch))
    models.sample_words(batch, z, models.sample_topics(model))
    rating, author = batch.column("rating"), batch.column("author")  # an indicator for each author
    slopes = numpyro.sample("slopes", dist.Normal(0, 3).expand([model.n_topics]).to_event(1))
    spread = numpyro.sample("spread", dist.LogNormal(0, 1))
    with numpyro.plate("author", author.shape[1]):
        unit = numpyro.sample("unit_effects", dist.Normal())
    noise = numpyro.sample("noise", dist.LogNormal(0, 1))
    mean = jnp.dot(models.mean_assignments(batch, z), slopes) + jnp.dot(author, spread * unit)
    with models.each_document(batch):
        numpyro.sample("rating", dist.Normal(mean, noise), obs=rating)


source = topyro.LogisticModel(n_words=200, n_topics=4, doc_topic_prior=0.3)
X, _, truth = models.simulate(source, [60] * 1000)
rng, true_slopes = np.random.default_rng(0), np.array([-3.0, -1.0, 1.0, 3.0])
true_effects, authors = rng.normal(0, 1, 20), rng.integers(20, size=1000)
ratings = truth["theta"] @ true_slopes + true_effects[authors] + rng.normal(0, 0.3, 1000)
frame = pd.DataFrame({"rating": ratings, "author": [f"author {number:02}" for number in authors]})

model = topyro.LDA(4, inference=topyro.SVI(program=program), doc_topic_prior=0.3, random_state=0)
model.fit(X, covariates=frame)

sites, order = model.result_.extras, match_topics(truth["topics"], model.components_)
effects = sites["spread_loc"] * sites["unit_effects_loc"]
slopes = sites["slopes_loc"][order] - sites["slopes_loc"].mean()
print(f"Slopes of the topics: {slopes.round(2)}, in truth {true_slopes}")
print(f"Correlation with the true effects: {np.corrcoef(effects, true_effects)[0, 1]:.3f}")
