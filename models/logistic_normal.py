"""A change of structure: a logistic-normal prior on theta, so that topics can be correlated.

The program swaps one site. The guide multiplies the prior by a normal approximation to the
likelihood of the mean-field topic counts. With `LogisticLDA`, the pair fits a supervised model.
"""

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
from numpyro.distributions import constraints

import topyro
from topyro import models
from topyro.diagnostics import match_topics


def prior(n_topics):
    mean = numpyro.param("mean", jnp.zeros(n_topics))
    root = numpyro.param("root", jnp.eye(n_topics), constraint=constraints.lower_cholesky)
    return dist.MultivariateNormal(mean, scale_tril=root)


def program(model, batch, simulate=False):
    topics, logit_prior = models.sample_topics(model), prior(model.n_topics)
    with models.each_document(batch):
        logits = numpyro.sample("logits", logit_prior)
    z = models.sample_assignments(batch, jax.nn.softmax(logits))
    models.sample_words(batch, z, topics, simulate=simulate)
    models.sample_labels(model, batch, z, simulate=simulate)


def guide(model, batch):
    entry_topics = models.guide_topics(model).T[batch.words]
    state = models.fit_documents(model, batch, entry_topics, models.guide_head(model))
    counts = state.topic_counts + 0.5
    shares = counts / counts.sum(axis=-1, keepdims=True)
    curvature = counts[:, :, None] * (jnp.eye(model.n_topics) - shares[:, None])
    logit_prior = jax.lax.stop_gradient(prior(model.n_topics))
    covariance = jnp.linalg.inv(logit_prior.precision_matrix + curvature)
    shift = jnp.matvec(covariance @ curvature, jnp.log(shares) - logit_prior.mean)
    factor = dist.MultivariateNormal(logit_prior.mean + shift, covariance, validate_args=False)
    with models.each_document(batch):
        numpyro.sample("logits", factor)
    models.guide_assignments(batch, entry_topics, factor.mean)


def correlations(root):
    """Those of the centred logits, as the softmax cannot see a common shift."""
    centred = root - root.mean(axis=0)
    centred = centred / np.linalg.norm(centred, axis=1, keepdims=True)
    return centred @ centred.T


# Topics 0 and 1 go together, and so do topics 2 and 3.
true_root = np.linalg.cholesky(np.kron(np.eye(2), [[1.5, 1.0], [1.0, 1.5]]))
source = topyro.LogisticModel(n_words=60, n_topics=4, topic_word_prior=0.05)
X, _, truth = models.simulate(source, [100] * 600, given={"root": true_root}, program=program)

method = topyro.SVI(program=program, guide=guide)
model = topyro.LDA(4, inference=method, doc_topic_prior=0.5, random_state=0).fit(X)

order = match_topics(truth["topics"], model.components_)
found, expected = correlations(model.result_.extras["root"][order]), correlations(true_root)
print(f"Correlations between topics:\n{found.round(2)}\nIn truth:\n{expected.round(2)}")
