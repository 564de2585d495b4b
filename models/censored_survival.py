"""A survival time that may be censored, such as the days until a customer leaves.

The target is a pair: a time, and whether the event was seen then or is still to come.
"""

import jax.numpy as jnp
import numpy as np
import numpyro.distributions as dist

import topyro
from topyro.diagnostics import match_topics
from topyro.models import simulate


class CensoredExponential(dist.Distribution):
    support = dist.constraints.real_vector

    def __init__(self, log_hazard):
        self.log_hazard = log_hazard
        super().__init__(batch_shape=log_hazard.shape, event_shape=(2,))

    def log_prob(self, value):
        time, seen = value[..., 0], value[..., 1]
        return seen * self.log_hazard - jnp.exp(self.log_hazard) * time

    @property
    def mean(self):  # what `predict` gives: the expected time
        return jnp.exp(-self.log_hazard)


def survival(scores):
    return CensoredExponential(scores[:, 0])


source = topyro.LogisticModel(n_words=200, n_topics=4, doc_topic_prior=0.3)
X, _, truth = simulate(source, [100] * 2000)
rng, true_hazards = np.random.default_rng(0), np.array([-1.5, -0.5, 0.5, 1.5])
event, end = rng.exponential(np.exp(-truth["theta"] @ true_hazards)), rng.uniform(0, 3, 2000)
target = np.column_stack([np.minimum(event, end), event < end])

# Word weights and damping help to predict, but change what a proportion means.
model = topyro.SupervisedLDA(
    n_components=4,
    response=survival,
    inference=topyro.PredictionConstrained(weigh_words=False),
    damping=0.0,
    random_state=0,
).fit(X, target)

order = match_topics(truth["topics"], model.components_)
hazards = model.head_params_["class_weights"][0, order] + model.head_params_["class_intercepts"]
print(f"{np.mean(event > end):.0%} of the times are censored.")
print(f"Log hazards of the topics: {hazards.round(2)}, in truth {true_hazards}")
