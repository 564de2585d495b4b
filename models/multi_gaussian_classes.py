"""Classes that no hyperplane separates: several Gaussians for each class.

There are three topics. A "focused" document is about one of them and a "mixed" one about two, so
the classes alternate around the triangle of topic proportions. With one centre the fit can do
little better than guess, and may warn that it has collapsed.
"""

import numpy as np

import topyro
from topyro.models import simulate

rng = np.random.default_rng(0)
corners = np.eye(3)
centres = np.vstack([corners, (1 - corners) / 2])
cluster = rng.integers(len(centres), size=600)
y = np.where(cluster < 3, "focused", "mixed")
truth = {
    "topics": rng.dirichlet(np.full(60, 0.1), size=3),
    "theta": np.array([rng.dirichlet(1 + 40 * centre) for centre in centres[cluster]]),
}
X = simulate(topyro.LogisticModel(n_words=60, n_topics=3), [80] * len(y), given=truth).counts

accuracy = {}
for n_centres in (1, 3):
    model = topyro.LogisticLDA(
        n_components=3,
        head=topyro.GaussianMixtureHead(n_centres=n_centres),
        inference=topyro.SVI(),
        random_state=0,
    )
    accuracy[n_centres] = model.fit(X[:400], y[:400]).score(X[400:], y[400:])
    print(f"n_centres={n_centres}: held-out accuracy {accuracy[n_centres]:.2f}")
