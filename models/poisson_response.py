"""A response of one's own: a count, such as the replies that a post gets.

The response is one line. The default method trains through it, with nothing derived by hand.
"""

import jax.numpy as jnp
import numpy as np
import numpyro.distributions as dist

import topyro
from topyro.diagnostics import match_topics
from topyro.models import simulate


def poisson(scores):
    return dist.Poisson(jnp.exp(scores[:, 0]))


# The log of the expected count in a document that is wholly of one topic.
true_rates = np.array([0.0, 1.0, 2.0, 3.0])
source = topyro.LogisticModel(
    n_words=200,
    n_topics=4,
    n_classes=2,
    head=topyro.SoftmaxHead(),
    response=poisson,
    doc_topic_prior=0.3,
)
given = {"class_weights": true_rates[None], "class_intercepts": np.zeros(1)}
X, counts, truth = simulate(source, [100] * 1500, given=given)

# Word weights and damping help to predict, but change what a proportion means.
model = topyro.SupervisedLDA(
    n_components=4,
    response=poisson,
    inference=topyro.PredictionConstrained(weigh_words=False),
    damping=0.0,
    random_state=0,
).fit(X, counts)

order = match_topics(truth["topics"], model.components_)
rates = model.head_params_["class_weights"][0, order] + model.head_params_["class_intercepts"]
print(f"Log rates of the topics: {rates.round(2)}, in truth {true_rates}")
