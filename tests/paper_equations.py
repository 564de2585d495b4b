"""Guo et al. (2009), section 3, transcribed token by token in float64, with xi and rho explicit."""

import numpy as np
from scipy.special import digamma, gammaln, xlogy


def rivals(mu, y):
    return [i for i in range(len(mu)) if i != y]


def eq7(alpha, phi):
    return alpha + phi.sum(axis=0)


def eq8(mu, y, phi):
    return {i: sum(row @ (mu[i] - mu[y]) for row in phi) / len(phi) for i in rivals(mu, y)}


def eq9(mu, y, phi, rho):
    mean = phi.mean(axis=0)
    return 1 + sum(np.exp(r) + np.exp(r) * ((mu[i] - mu[y]) @ mean - r) for i, r in rho.items())


def eq10(beta, words, gamma, mu, y, rho, xi):
    pull = 0 if y is None else -sum(np.exp(r) * (mu[i] - mu[y]) for i, r in rho.items()) / xi
    phi = np.array(
        [beta[:, w] * np.exp(digamma(gamma) - digamma(gamma.sum()) + pull) for w in words]
    )
    return phi / phi.sum(axis=1, keepdims=True)


def e_step(beta, alpha, mu, words, y, n_steps):
    """phi and gamma of one document. `y=None` drops the label's terms, as in section 3.3."""
    phi = np.full((len(words), len(alpha)), 1 / len(alpha))
    for _ in range(n_steps):
        rho = {} if y is None else eq8(mu, y, phi)
        xi = 1 if y is None else eq9(mu, y, phi, rho)
        phi = eq10(beta, words, eq7(alpha, phi), mu, y, rho, xi)
    return phi, eq7(alpha, phi)


def eq3(beta, alpha, mu, words, y, phi, gamma):
    """The bound, with eq. 6 at its optimum for each of the N labels."""
    log_theta = digamma(gamma) - digamma(gamma.sum())

    def dirichlet(a):
        return gammaln(a.sum()) - gammaln(a).sum() + (a - 1) @ log_theta

    label = -np.log(eq9(mu, y, phi, eq8(mu, y, phi)))
    tokens = sum(row @ (log_theta + np.log(beta[:, w])) for row, w in zip(phi, words, strict=True))
    return dirichlet(alpha) - dirichlet(gamma) + tokens - xlogy(phi, phi).sum() + len(words) * label


def eq11(documents, phis, n_words):
    beta = np.zeros((phis[0].shape[1], n_words))
    for words, phi in zip(documents, phis, strict=True):
        for w, row in zip(words, phi, strict=True):
            beta[:, w] += row
    return beta / beta.sum(axis=1, keepdims=True)


def eq12(alpha, gammas):
    expected = sum(digamma(gamma) - digamma(gamma.sum()) for gamma in gammas)
    return len(gammas) * (digamma(alpha.sum()) - digamma(alpha)) + expected


def eq13(mu, labels, phis):
    new = np.zeros_like(mu)
    for y, phi in zip(labels, phis, strict=True):
        rho = eq8(mu, y, phi)
        xi = eq9(mu, y, phi, rho)
        new[y] += sum(np.exp(r) for r in rho.values()) / xi * phi.mean(axis=0)
        for i, r in rho.items():
            new[i] -= np.exp(r) / xi * phi.mean(axis=0)
    return new / np.linalg.norm(new, axis=1, keepdims=True)


def eq15(mu, phi):
    mean = phi.mean(axis=0)
    sums = [sum(np.exp(mean @ (mu[j] - mu[i])) for j in rivals(mu, i)) for i in range(len(mu))]
    return -np.log1p(sums)
