"""The author-topic model, with one author a document, as a special case of DiscLDA.

With a single source topic theta is always 1, and an author's one column of T is that author's
distribution over topics. A Dirichlet prior on the column completes the model.
"""

import numpy as np

import topyro
from topyro.diagnostics import match_topics
from topyro.models import simulate

n_authors, n_topics = 12, 4
interests = topyro.DirichletTransform(
    concentration=1.0, centre=np.full((n_authors, n_topics, 1), 1 / n_topics)
)
source = topyro.DiscModel(
    n_words=60,
    n_classes=n_authors,
    n_class_topics=0,
    n_shared_topics=1,
    topic_transform=interests,
    topic_word_prior=0.05,
)
X, authors, truth = simulate(source, [60] * 300)

# One chain can settle with two topics merged, so several run and the best gives the estimate.
sampler = topyro.Gibbs(n_chains=4)
model = topyro.DiscLDA(
    topic_transform=interests, inference=sampler, topic_word_prior=0.05, random_state=0
).fit(X, authors)

order = match_topics(truth["topics"], model.components_)
found = model.transform_matrix_[:, order, 0]
expected = truth["transform_columns"][:, 0]
for author in range(n_authors):
    print(f"Author {author:2}: {found[author].round(2)}, in truth {expected[author].round(2)}")
