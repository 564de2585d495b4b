"""A Dirichlet prior on DiscLDA's T, which lets a class borrow another class's topic.

Each of three classes owns one topic, and one topic is shared. In truth the last class takes 40% of
its shared words from the first class's topic, which the fixed blocks cannot express.
"""

import numpy as np

import topyro
from topyro.models import simulate

transform = topyro.DirichletTransform(concentration=10.0, smoothing=0.5)
sizes = {"n_class_topics": 1, "n_shared_topics": 1, "doc_topic_prior": 0.5}
source = topyro.DiscModel(n_words=60, n_classes=3, topic_transform=transform, **sizes)
true_transform = source.blocks.dense()  # classes x word topics x source topics
true_transform[2, :, 1] = [0.4, 0.0, 0.0, 0.6]
truth = {
    "topics": np.kron(np.eye(4), np.full(15, 1 / 15)),
    "transform_columns": true_transform.swapaxes(1, 2),
}
X, y, _ = simulate(source, [60] * 300, given=truth)

model = topyro.DiscLDA(
    topic_transform=transform,
    inference=topyro.SVI(posterior=True),
    topic_word_prior=0.01,
    random_state=0,
    **sizes,
).fit(X, y)

shared = model.transform_matrix_[:, :, 1]
print(f"Where each class's shared words come from, classes x topics:\n{shared.round(2)}")
borrowed = model.result_.posterior.draws["transform"][0, :, 2, 0, 1]
print(f"The last class borrows {borrowed.mean():.2f} +- {borrowed.std():.2f}; the truth is 0.40.")
