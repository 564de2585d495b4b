"""Every model with every method that can fit it, sized for `toy_data`."""

from sklearn.base import clone

from topyro import LDA, SVI, DiscLDA, Gibbs, LogisticLDA, PredictionConstrained, VariationalEM

CONSTRAINED = PredictionConstrained(n_start_passes=8, round_size=5, max_topic_rounds=1)
GIBBS = Gibbs(n_burn_in=30, n_draws=10)

# Under a named method, calibration would cost a second fit.
QUICK = {
    "lda-collapsed": LDA(6),
    "lda-em": LDA(6, inference=VariationalEM()),
    "lda-gibbs": LDA(6, inference=GIBBS),
    "lda-svi": LDA(6, inference=SVI()),
    "logistic-published": LogisticLDA.as_published(6),
    "logistic-em": LogisticLDA(6, inference=VariationalEM(), calibrate=False),
    "logistic-gibbs": LogisticLDA(6, inference=GIBBS, calibrate=False),
    "logistic-svi": LogisticLDA(6, inference=SVI(), calibrate=False),
    "logistic-constrained": LogisticLDA(6, inference=CONSTRAINED),
    "disc-published": DiscLDA.as_published(1, 3, inference=GIBBS),
    "disc-em": DiscLDA(1, 3, inference=VariationalEM(), calibrate=False),
    "disc-svi": DiscLDA(1, 3, inference=SVI(), calibrate=False),
    "disc-constrained": DiscLDA(1, 3, inference=CONSTRAINED),
}


def quick(name, **params):
    return clone(QUICK[name]).set_params(**({"random_state": 0} | params))
