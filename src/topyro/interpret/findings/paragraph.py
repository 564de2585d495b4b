"""What was fitted and tested, in prose for a paper."""

from collections.abc import Iterator
from importlib.metadata import version
from typing import Any

import numpy as np
import pandas as pd

from topyro.evaluation.regression import LEVEL
from topyro.inference.themes.method import CollapsedVB
from topyro.interpret.findings.references import REFERENCES
from topyro.interpret.fitted import AnyModel, Fitted, unwrap
from topyro.targets.base import PROBABILITY, STEPS
from topyro.version import __version__

# Built-in classes by their names. {0} is the object.
_WORDING = {
    "PredictionConstrained": "prediction-constrained training (after Hughes et al. 2018)",
    "CollapsedVB": "collapsed variational Bayes (CVB0, Asuncion et al. 2009), in which each word "
    "counts by how much it tells of the topics",
    "VariationalEM": "variational EM",
    "SVI": "stochastic variational inference (Hoffman et al. 2013)",
    "Gibbs": "collapsed Gibbs sampling, with {0.n_burn_in:,} sweeps of burn-in",
    "NUTS": "the No-U-Turn sampler, with {0.n_warmup:,} steps of warm-up",
    "MonteCarloEM": "Monte Carlo EM with Gibbs sampling",
    "DirichletRegression": "a Dirichlet-multinomial regression (Mimno and McCallum 2008)",
    "LogisticNormal": "a logistic normal distribution (Blei and Lafferty 2007)",
    "BlockTransform": "fixed in blocks",
    "FixedTransform": "fixed in advance",
    "LearnedTransform": "learned",
    "DirichletTransform": "given a Dirichlet prior",
}
_TARGETS = {
    "class": "LogisticLDA (Guo et al. 2009), a topic model that predicts one of {n} classes,",
    "ordinal": "LogisticLDA (Guo et al. 2009), a topic model that here predicts one of {n} ordered "
    "classes by a cumulative logit (McCullagh 1980),",
    "tags": "LogisticLDA (Guo et al. 2009), a topic model that here predicts each of {n} tags,",
    "number": "supervised LDA (Blei and McAuliffe 2007), a topic model that predicts a number,",
}
_OUTCOMES = {
    PROBABILITY: "the probability of each class or tag",
    STEPS: "the ordered outcome, in steps,",
}


def methods_paragraph(model: AnyModel, *tables: pd.DataFrame) -> str:
    """A paragraph on what was fitted and tested, and after a blank line its references.

    It states only what the model records, and the versions that are installed now. Add how the
    documents were gathered, any formula, and every other fit that you tried.

    Args:
        model: A fitted model.
        *tables: The whole tables of findings that you report, such as those of `effects`. Each gets
            a sentence. Without any, it describes the tests of `effects(model)`, if there are any.
    """
    fitted = unwrap(model)
    if not all(isinstance(each, pd.DataFrame) and "p_adjusted" in each for each in tables):
        raise TypeError("After the model, give tables of findings, such as that of effects.")
    sentences = [
        *_fit(fitted),
        *_extras(fitted, model),
        *_evidence(fitted),
        *_tests(fitted, tables),
        f"We used topyro {__version__}, with JAX {version('jax')} and NumPyro "
        f"{version('numpyro')}.",
    ]
    text = " ".join(sentences)
    return "\n".join([text, "", *(full for short, full in REFERENCES.items() if short in text)])


def _is_built_in(part: Any) -> bool:
    return type(part).__module__.startswith("topyro.")


def _worded(part: Any) -> str:
    wording = _WORDING.get(type(part).__name__) if _is_built_in(part) else None
    return "custom code" if wording is None else wording.format(part)


def _counted(n: int, noun: str) -> str:
    return f"{n:,} {noun}{'' if n == 1 else 's'}"


def _fit(fitted: Fitted) -> Iterator[str]:
    own, fit = fitted.estimator, fitted.result
    settings, n_classes = own.settings_, len(fitted.classes)
    if fitted.is_disc:
        name = f"DiscLDA (Lacoste-Julien et al. 2008), a topic model of {n_classes} classes,"
    elif fitted.target:
        name = _TARGETS.get(fitted.target.name, "a supervised topic model").format(n=n_classes)
    else:
        name = "latent Dirichlet allocation (Blei et al. 2003)"
    is_stream = bool(fit.history) and fit.history[-1].get("stage") == "stream"
    corpus = "a stream of documents" if is_stream else "the documents"
    if "n_documents" in settings:
        corpus = _counted(settings["n_documents"], "document")
    elif fit.seen is not None:
        corpus = _counted(len(fit.seen.fingerprints), "distinct document")
    terms = "words and phrases" if fitted.has_phrases else "terms"
    yield (
        f"We fitted {name} with {_counted(fitted.n_topics, 'topic')} to {corpus}, over a "
        f"vocabulary of {len(fitted.words):,} {terms}."
    )
    if "n_components_chosen" in settings:
        yield "The number of topics was chosen from the data."
    method = "online variational EM" if is_stream else _worded(own.inference_)
    if type(own.inference_) is CollapsedVB and own.model_.proportions.shapes_topics:
        method = f"variational EM on the content words, from the topics of {method}"
    doubt = "" if fit.converged else ", and did not meet its criterion of convergence"
    yield f"The model was fitted by {method}{doubt}."
    if fit.posterior is not None and fit.posterior.source == "mcmc":
        n_chains, n_draws = next(iter(fit.posterior.draws.values())).shape[:2]
        yield f"We kept {_counted(n_chains, 'chain')} of {_counted(n_draws, 'draw')}."
    if fitted.is_disc:
        yield f"The matrix from classes to topics was {_worded(own.model_.topic_transform)}."
    if "n_guessed_labels" in settings:
        given = _counted(settings["n_labels"], "label") if settings["n_labels"] else "a codebook"
        yield (
            f"From {given}, self-training (after Nigam et al. 2000) guessed "
            f"{_counted(settings['n_guessed_labels'], 'label')}, which the model learnt from. Its "
            "accuracy is unknown."
        )


def _extras(fitted: Fitted, model: Any) -> Iterator[str]:
    """What else than the words shaped the topics, and what was made of them."""
    own, fit, names = fitted.estimator, fitted.result, fitted.names
    for role in ("head", "response"):
        part = own.get_params(deep=False).get(role)
        if part is not None and not _is_built_in(part):
            yield f"Its {role} was custom code."
    if (content := own.model_.content_factor) is not None:
        yield (
            f"A topic's words differed by {content.name}, through sparse deviations (Eisenstein et "
            "al. 2011; Roberts et al. 2016)."
        )
    if own.prevalence is not None or own.model_.n_covariates > (content.n_levels if content else 0):
        on = f" on {', '.join(own.covariates_.names)}" if own.model_.n_covariates else ""
        yield f"Topic proportions followed {_worded(own.model_.prevalence)}{on}."
    if n_seeded := own.model_.topic_prior.n_seeded:
        yield f"Seed words anchored {_counted(n_seeded, 'topic')}."
    if fit.passage_params is not None and own.settings_["passage_weight"] > 0:
        record = vars(model).get("encoder_")
        source = f" from the encoder {record.name}" if record and record.name else ""
        revision = f" (revision {record.revision[:12]})" if record and record.revision else ""
        yield f"Topics also emitted the vectors of passages{source}{revision}."
    if fit.is_theme is not None:
        yield (
            f"Documents that had not shaped them bore out {int(fit.is_theme.sum())} of the "
            f"{fitted.n_topics} topics."
        )
    if names.merges:
        n_parts = sum(map(len, names.merges))
        yield f"We merged {n_parts} topics into {len(names.merges)}, and tested the sums."


def _evidence(fitted: Fitted) -> Iterator[str]:
    settings, sample = fitted.estimator.settings_, fitted.result.sample
    if not fitted.target and fitted.result.seen is not None:
        yield "The topics started from those of a model that had learnt from labels."
        return
    if not fitted.target:
        blind = " or covariate" * (fitted.result.without_covariates is not None)
        yield f"No label{blind} shaped the topics whose shares are measured."
        return
    if sample is None:
        yield "No training documents were kept as evidence, so a test needs new ones."
        return
    n, n_units = len(sample.targets), len(np.unique(sample.clusters))
    how = "set aside, and read by a fit to the others"
    if (n_blocks := settings.get("n_blocks", 1)) > 1:
        how = (
            f"read in sequence, in {n_blocks} blocks, each document by a model that had not seen "
            "its label"
        )
    yield f"As evidence, {n:,} documents were {how} (after Egami et al. 2022)."
    yield "The final model then learnt from them too."
    if n_units < n:
        yield f"Duplicates and groups were kept together, which left {n_units:,} independent units."
    if not len(fitted.classes):
        metric, truth = fitted.target.metrics[0], fitted.target.stored(sample.targets)
        score = metric.function(truth, fitted.target.decide(sample.logits))
        yield f"In predictions for those documents, {metric.name} was {score:z.3f}."
        return
    accuracy = "" if sample.accuracy is None else f"an accuracy of {sample.accuracy:.1%} and "
    yield (
        f"Predictions for those documents had {accuracy}a mean log loss of {sample.loss:.3f}, "
        f"against {sample.baseline_loss:.3f} without the texts."
    )


def _tests(fitted: Fitted, tables: tuple[pd.DataFrame, ...]) -> Iterator[str]:
    sample = fitted.result.sample if fitted.target else None
    if not tables and sample is None:
        return
    if sample is not None and sample.reading is None:
        yield (
            "An earlier version of topyro fitted the model, and the shares that it kept are "
            "variational estimates, which depend on a document's length."
        )
    else:
        yield (
            "Each document's topic shares were read linearly from its word frequencies, so that "
            "their expectation does not depend on its length."
        )
        if fitted.result.texts is not None and fitted.result.posterior is None:
            yield "Training documents were read in five folds, each by topics refitted to the rest."
    if not tables:
        what = "compared between each class and the rest" if len(fitted.classes) else None
        yield f"Shares were {what or 'regressed on the target'} by weighted least squares."
    for table in tables:
        yield _tested(table)
        if "n_groups" in table and len(table):
            yield (
                f"Those documents fell into {table['n_groups'].iloc[0]:,} groups, and the errors "
                "were clustered by group."
            )
    pooled = " or the pooled" * (not tables or any("other" not in each for each in tables))
    yield (
        f"Standard errors are no smaller than the cluster-robust{pooled} ones, and "
        "intervals are at 95%. P-values were adjusted over each table by the method of Holm and "
        "Šidák, and q-values are those of Benjamini and Hochberg."
    )


def _tested(table: pd.DataFrame) -> str:
    if "word" in table:
        return _tested_wording(table)
    if "other" in table:
        how = (
            "We estimated the correlations of the topics' log amounts from pairs of tokens in a "
            "document, by matching the moments of a logistic normal, on the assumption that most "
            "pairs of topics are unrelated (after Friedman and Alm 2012)"
        )
    elif "unit" in table:
        outcome = _OUTCOMES.get(table["unit"].iloc[0], "the outcome")
        how = (
            f"We regressed {outcome} on all the shares together, corrected for their sampling "
            "noise, so that each topic is traded against the others in proportion; these slopes "
            "are associations, and not causes"
        )
    elif "share" in table:
        how = "We compared each topic's mean share between each class and the rest"
    else:
        parts = table.get("part_of", pd.Series("", table.index))
        terms = ", ".join(map(str, table.loc[parts == "", "term"].unique()))
        how = f"We regressed each topic's share on {terms} by weighted least squares"
        how += ", with one joint test for a term of several columns" * bool((parts != "").any())
    # The coefficients of a joint test are no tests of their own.
    tests = table[table["part_of"] == ""] if "part_of" in table else table
    made = tests["p_adjusted"].dropna()
    return (
        f"{how}. In {_counted(table['n_documents'].iloc[0], 'document')}, "
        f"{(made < LEVEL).sum():,} of {len(made):,} results had an adjusted p-value below {LEVEL}."
    )


def _tested_wording(table: pd.DataFrame) -> str:
    if table.empty:
        return "No word was common enough to test whether its use in a topic differs."
    n_tests, n_documents = table[["n_tests", "n_documents"]].iloc[0]
    return (
        "We estimated each word's probability in each topic for each level apart, by regressing "
        "its frequency on the shares that a document's other words give, so that a level's use of "
        f"the topics is held fixed. In {_counted(n_documents, 'document')} and {n_tests:,} tests, "
        f"{_counted((table['p_adjusted'] < LEVEL).sum(), 'preference')} of a level for a word had "
        f"an adjusted p-value below {LEVEL}."
    )
