"""A methods paragraph is true of the fit that it describes."""

import copy
import re
from dataclasses import dataclass, replace
from pathlib import Path

import jax
import numpy as np
import pytest
from planted import planted

import topyro
from topyro import LDA, LogisticLDA, interpret
from topyro.inference.method import Method
from topyro.interpret.findings.paragraph import _worded

FIXTURES = Path(__file__).parents[1] / "fixtures"
# For a part of a file's name: what its paragraph says.
SAYS = {
    "disc": "DiscLDA (Lacoste-Julien et al. 2008)",
    "disc_learned": "was learned",
    "disc_dirichlet": "Dirichlet prior",
    "gibbs": "Gibbs sampling",
    "nuts": "No-U-Turn",
    "svi": "Hoffman et al. 2013",
    "stream": "a stream of documents",
    "correlated": "Blei and Lafferty 2007",
    "worded": "sparse deviations",
    "codebook": "From a codebook",
    "ordinal": "3 ordered classes",
    "tags": "each of 3 tags",
    "named": "merged 2 topics into 1",
    "steered": "Mimno and McCallum 2008",
}

pytestmark = pytest.mark.filterwarnings("ignore::topyro.TopyroWarning")


@pytest.mark.parametrize(
    "path", sorted(FIXTURES.glob("release_*/*.topyro")), ids=lambda p: f"{p.parent.name}-{p.stem}"
)
def test_a_released_model_is_described_and_each_citation_has_its_reference(path):
    model = topyro.load(path)
    text, _, *references = interpret.methods_paragraph(model).split("\n")
    fit = getattr(model, "estimator_", model).result_
    assert "with {} topics".format(*fit.topics.shape) in text and "custom" not in text
    assert all(said in text for part, said in SAYS.items() if part in path.stem)
    assert ("R² was 0.9" in text) or path.stem != "number"
    assert ("As evidence" in text) == (fit.sample is not None)
    assert ("earlier version" in text) == ("As evidence" in text and path.parent.name < "release_3")
    assert ("did not meet" in text) != fit.converged
    assert f"topyro {topyro.__version__}, with JAX {jax.__version__}" in text
    cited = re.findall(r"([A-Z][\w-]+)(?: et al\.| and \w+)? (\d{4})[);]", text)
    listed = [re.match(r"([\w-]+).*?\((\d{4})\)", each).groups() for each in references]
    assert sorted(cited) == sorted(listed) and references == sorted(references)


def test_every_built_in_method_has_its_words_and_a_users_own_borrows_none():
    exported = [getattr(topyro, name) for name in topyro.__all__]
    methods = [each for each in exported if isinstance(each, type) and issubclass(each, Method)]
    assert len({_worded(method()) for method in methods} - {"custom code"}) == len(methods) > 5

    @dataclass(frozen=True)
    class Gibbs(topyro.SVI):
        pass

    assert _worded(Gibbs()) == "custom code"


def test_the_counts_are_those_of_the_fit_and_of_the_tables(train):
    X, y = train
    model = planted(LogisticLDA(6, estimation_share=0.2, calibrate=False), X, y)
    model.inference_, sample = topyro.VariationalEM(), model.result_.sample
    text = interpret.methods_paragraph(model)
    assert "to 400 documents" in text and f"{len(sample.targets)} documents were set aside" in text
    assert f"accuracy of {sample.accuracy:.1%}" in text and "not causes" not in text
    for table in (interpret.effects(model), interpret.drivers(model)):
        text = interpret.methods_paragraph(model, table)
        assert f"{(table['p_adjusted'] < 0.05).sum()} of 18 results" in text
        assert ("not causes" in text) == ("unit" in table)
    in_blocks = copy.copy(model)
    blocks = 1 + np.arange(len(sample.targets)) % 3
    in_blocks.result_ = replace(model.result_, sample=replace(sample, blocks=blocks))
    assert "in sequence, in 3 blocks" in interpret.methods_paragraph(in_blocks)
    with pytest.raises(TypeError, match="tables of findings"):
        interpret.methods_paragraph(model, X)


def test_plain_lda_claims_no_test_until_it_is_given_one(train):
    X, y = train
    model = planted(LDA(6), X)
    assert "to 400 documents" in interpret.methods_paragraph(model)
    assert "Holm" not in interpret.methods_paragraph(model)
    table = interpret.effects(model, X, {"desk": y, "day": np.arange(400)}, "desk + day")
    text = interpret.methods_paragraph(model, table)
    assert "No label shaped" in text and "share on day, desk by" in text and "Holm" in text


@pytest.mark.slow
def test_each_table_says_whether_it_allows_for_groups(train):
    X, y = train
    model, groups = planted(LDA(6), X), np.arange(400) % 50
    assert "groups" not in interpret.methods_paragraph(model, interpret.effects(model, X, y))
    for ask in (interpret.effects, interpret.drivers, interpret.wording):
        assert "50 groups" in interpret.methods_paragraph(model, ask(model, X, y, groups=groups))
    pairs = interpret.topic_correlations(model, X, groups=groups)
    assert "50 groups" in interpret.methods_paragraph(model, pairs)
