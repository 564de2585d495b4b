"""A head of one's own: ordered classes, such as ratings from one to five stars.

One score for each topic says how far it raises the rating, where a softmax would have a weight for
each topic and class. Nothing is derived by hand: the label reaches the topics through `jax.grad`.
"""

import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist

import topyro
from topyro.diagnostics import match_topics
from topyro.models import simulate


def ordinal_head(assignment, n_classes):
    """Adjacent categories: a document's score is the log-odds of each rating over the one below."""
    n_topics = assignment.shape[-1]
    scores = numpyro.sample("topic_scores", dist.Normal(0, 5).expand([n_topics]).to_event())
    offsets = numpyro.sample("offsets", dist.Normal(0, 5).expand([n_classes]).to_event())
    ratings = jnp.arange(n_classes) - (n_classes - 1) / 2
    return (assignment @ scores)[:, None] * ratings + offsets


source = topyro.LogisticModel(
    n_words=60, n_topics=3, n_classes=5, head=ordinal_head, doc_topic_prior=0.5
)
true_scores = np.array([-4.0, 0.0, 4.0])
given = {"topic_scores": true_scores, "offsets": np.array([-4.0, -1.0, 0.0, -1.0, -4.0])}
X, ratings, truth = simulate(source, [80] * 600, given=given)

model = topyro.LogisticLDA(
    n_components=3,
    head=ordinal_head,
    inference=topyro.SVI(),
    label_weight=1.0,
    doc_topic_prior=0.5,
    damping=0.0,
    random_state=0,
).fit(X, ratings)

scores = model.head_params_["topic_scores"][match_topics(truth["topics"], model.components_)]
scores = scores - scores.mean()  # the offsets absorb any common shift
print(f"Topic scores: {scores.round(1)}, in truth {true_scores}")
