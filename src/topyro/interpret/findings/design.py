"""From a formula and a table to the columns of a regression."""

import ast
import math
import re
from typing import Any, NamedTuple

import formulaic
import numpy as np
import pandas as pd
from formulaic.errors import FormulaicError
from formulaic.parser import DefaultFormulaParser
from formulaic.parser.types import ASTNode
from formulaic.utils.code import sanitize_variable_names

from topyro.corpus.columns import as_frame, convert, in_days
from topyro.interpret.findings.evidence import Evidence
from topyro.io.kept import as_text

MOST_CHARACTERS = 1000
MOST_COLUMNS = 200
_TOO_LARGE = (
    f"The formula makes more than {MOST_COLUMNS} columns. Drop terms, and check that no "
    "identifier or measurement is read as a factor."
)
# formulaic's namespaces, and the codings that C() takes after its column.
_MODULES, _CODINGS = ("np", "contr"), ("Treatment", "Poly", "Sum", "Helmert", "Diff")


class Design(NamedTuple):
    """A regression's columns for the documents of `evidence`.

    Attributes:
        evidence: The documents that have all the formula's values.
        data: Those values, with dates as days since 1970.
        dates: The names of those that were dates.
        spec: Makes the formula's columns of other values.
        matrix: The formula's columns, the intercept first, and then any for the reader.
    """

    evidence: Evidence
    data: pd.DataFrame
    dates: set[str]
    spec: Any
    matrix: np.ndarray

    @property
    def terms(self) -> list[str]:
        """The names of the formula's columns."""
        return list(self.spec.column_names)

    @property
    def blocks(self) -> dict[str, list[int]]:
        """The columns of each term that has several, such as a spline or a factor."""
        columns = self.spec.term_indices.items()
        return {str(term): list(each) for term, each in columns if len(each) > 1}

    @property
    def comparisons(self) -> dict[str, str]:
        """In plain words, what each column and each block compares."""
        found = {name: f"{name}: any difference" for name in self.blocks}
        terms = self.spec.term_indices
        for term, columns in terms.items():
            names = [self.terms[column] for column in columns]
            # Beside an interaction, a term holds only where the other column is 0 or at its base.
            is_alone = not any(set(term.factors) < set(other.factors) for other in terms)
            plain = self._plain(term, names) if is_alone and len(term.factors) == 1 else names
            found |= dict(zip(names, plain, strict=True))
        return found

    def _plain(self, term: Any, names: list[str]) -> list[str]:
        if len(columns := _named(term.factors[0])) != 1:
            return names
        values = self.data[column := columns.pop()]
        if names == [column] and values.dtype == bool:
            return [f"{column}: true compared with false"]
        if names == [column]:
            return [f"{column}: one {'day later' if column in self.dates else 'unit higher'}"]
        levels = [name.partition("[T.")[2][:-1] for name in names]
        if len(base := set(map(str, values.unique())).difference(levels)) != 1:
            return names
        return [f"{column}: {level} compared with {min(base)}" for level in levels]


def columns_of(formula: str) -> dict[str, bool]:
    """The columns that a checked formula names, and whether it reads each only inside `C()`."""
    uses = [
        (name, factor.expr.startswith("C("))
        for term in _parsed(formula)
        for factor in term.factors
        for name in _named(factor)
    ]
    return {name: (name, False) not in uses for name, _ in sorted(uses)}


def _named(factor: Any) -> set[str]:
    """Its columns. formulaic's own list misses some, such as the arguments of `bs()`."""
    if factor.eval_method.value != "python":
        return {factor.expr} if factor.eval_method.value == "lookup" else set()
    aliases: dict[str, str] = {}
    tree = ast.parse(sanitize_variable_names(factor.expr, {}, aliases).strip(), mode="eval")
    names: set[str] = set()
    # A name is a column unless its place says otherwise, so one may be called "center" or "log".
    others: list[ast.AST] = []
    for node in ast.walk(tree):
        match node:
            case ast.Call(ast.Name("Q"), [ast.Constant(str(name))]):
                names.add(name)
                others.append(node.func)
            case ast.Call(function, arguments, keywords):
                later = [*arguments[1:], *(keyword.value for keyword in keywords)]
                others += [function, *(each for each in later if ast.unparse(each) in _CODINGS)]
            case ast.Attribute(ast.Name(module)) if module in _MODULES:
                others.append(node.value)
            case ast.Name(name) if node not in others:
                names.add(aliases.get(name, name))
    return names


def build_design(evidence: Evidence, data: Any, n_documents: int, formula: str) -> Design:
    """The design of `formula`. `data` has a row for each of the documents that were given."""
    if isinstance(data, list | tuple | np.ndarray | pd.Series | None):
        raise TypeError(f"A formula needs data as a DataFrame, not a {type(data).__name__}.")
    parsed, names, data = _parsed(formula), columns_of(formula), as_frame(data)
    if len(data) != n_documents:
        raise ValueError(f"There are {n_documents} documents but {len(data)} rows of data.")
    for name in names:
        if list(data).count(name) != 1:
            raise ValueError(f"The formula names {name!r}, but the columns are {list(data)}.")
        if re.search(rf"(?<![\w.]){re.escape(name)}\(", formula):
            raise ValueError(f"The formula has {name!r} as a column and as a function. Rename it.")
    data = pd.DataFrame({name: _read(data[name], names[name]) for name in names}, data.index)
    missing = data.isna().any(axis=1).to_numpy()[evidence.rows]
    evidence = evidence.without(missing, "lack a value that the formula needs")
    dates = {name for name in names if data[name].dtype.kind == "M"}
    data = data.iloc[evidence.rows]
    data = data.assign(**{name: _for_formulaic(data[name]) for name in names})
    _check_levels(parsed, data)
    try:
        columns = formulaic.model_matrix(parsed, data, context={}, na_action="raise")
    except (FormulaicError, ValueError) as error:
        unknown = isinstance(error.__cause__, NameError)
        hint = " Write a factor as C(x), and a spline as bs(x, df=5)." * unknown
        hint += " Inside I(), write a power as x**2." * bool(re.search(r"I\([^)]*\^", formula))
        raise ValueError(f"Cannot evaluate the formula: {error}{hint}") from None
    matrix = np.asarray(columns, float)
    _check_columns(matrix, list(columns.columns))
    return Design(evidence, data, dates, columns.model_spec, with_reader(matrix, evidence))


def _read(column: pd.Series, is_factor: bool) -> pd.Series:
    """Inside `C()`, text and whole numbers name levels, and so stay as they are."""
    if is_factor and pd.api.types.infer_dtype(column) == "integer":
        return column
    if not is_factor or pd.api.types.infer_dtype(column) not in ("string", "mixed-integer"):
        column = convert(column)
    return as_text(column) if column.dtype.kind in "OU" and column.dtype != "category" else column


def _for_formulaic(column: pd.Series) -> pd.Series:
    """NumPy's widest dtypes, and a factor without the levels that no document has."""
    if column.dtype == "category":
        return column.cat.remove_unused_categories()
    if pd.api.types.infer_dtype(column) in ("boolean", "integer"):
        return column.astype(object).infer_objects()
    return in_days(column)


def with_reader(matrix: np.ndarray, evidence: Evidence) -> np.ndarray:
    """Two fits read the documents a little differently, which must not pass for an effect."""
    if evidence.stored.all() or not evidence.stored.any():
        return matrix
    matrix = np.column_stack([matrix, evidence.stored])
    if _first_redundant(matrix) is not None:
        raise ValueError(
            "A term tells the training documents from the new ones. Two different fits read "
            "those, so the difference would be no finding. Pass new documents alone."
        )
    return matrix


def _parsed(formula: str) -> Any:
    if not isinstance(formula, str):
        raise TypeError(f"formula must be a string such as 'party + day', not {formula!r}.")
    if len(formula) > MOST_CHARACTERS:
        raise ValueError(f"A formula has at most {MOST_CHARACTERS:,} characters.")
    try:
        if _most_terms(DefaultFormulaParser().get_ast(formula)) > 10 * MOST_COLUMNS:
            raise ValueError(_TOO_LARGE)
        parsed = formulaic.Formula(formula)
    except (FormulaicError, SyntaxError, RecursionError) as error:
        raise ValueError(f"Cannot read the formula: {str(error).splitlines()[0]}") from None
    if not isinstance(parsed, formulaic.SimpleFormula):
        raise ValueError("Give only the right side of the formula. The left is each topic's share.")
    if len(parsed) < 2 or str(parsed[0]) != "1":
        raise ValueError("Effects are differences, so the formula needs a term and its intercept.")
    if any(int(n) > MOST_COLUMNS for n in re.findall(r"(?:df|degree)\s*=\s*(\d+)", formula)):
        raise ValueError(_TOO_LARGE)
    return parsed


def _most_terms(node: Any) -> float:
    """A bound that is known before products and powers are multiplied out, which it checks."""
    if not isinstance(node, ASTNode) or not node.args:
        return 1
    sizes, symbol = [_most_terms(each) for each in node.args], node.operator.symbol
    first, last = str(node.args[0]), str(node.args[-1])
    # In a formula these make interactions, and that of a term with itself is the term.
    if sizes == [1, 1] and (symbol in ("**", "^") or (symbol in ("*", ":") and first == last)):
        power = f"I({first}**{last if last.isdigit() else 2})"
        raise ValueError(f"In a formula, {first}{symbol}{last} is just {first}. Write {power}.")
    if symbol in ("**", "^") and last.isdigit():
        return min(max(sizes[0], 2) ** min(int(last), 20), 1e9)
    return {":": math.prod(sizes), "*": math.prod(sizes) + sum(sizes)}.get(symbol, sum(sizes))


def _check_levels(parsed: Any, data: pd.DataFrame) -> None:
    def width(factor: Any) -> int:
        columns = [data[name] for name in _named(factor)]
        is_factor = factor.expr.startswith("C(") or (
            factor.eval_method.value == "lookup" and columns[0].dtype.kind not in "biuf"
        )
        return max(columns[0].nunique() - 1, 1) if is_factor and len(columns) == 1 else 1

    if sum(math.prod(map(width, term.factors)) for term in parsed) > MOST_COLUMNS:
        raise ValueError(_TOO_LARGE)
    if constant := [name for name in data if data[name].nunique() < 2]:
        raise ValueError(f"{constant[0]!r} has one value in the {len(data):,} usable documents.")


def _check_columns(matrix: np.ndarray, names: list[str]) -> None:
    if len(names) > MOST_COLUMNS:
        raise ValueError(_TOO_LARGE)
    if not (finite := np.isfinite(matrix).all(axis=0)).all():
        raise ValueError(f"The term {names[finite.argmin()]!r} is not finite in every document.")
    if len(matrix) <= len(names) + 1:
        raise ValueError(f"{len(matrix)} usable documents are too few for {len(names)} columns.")
    if (column := _first_redundant(matrix)) is not None:
        raise ValueError(
            f"The term {names[column]!r} follows from those before it, so its effect cannot be "
            "told from theirs. Drop one of them."
        )


def _first_redundant(matrix: np.ndarray) -> int | None:
    left = np.abs(np.diag(np.linalg.qr(matrix, mode="r")))
    redundant = np.flatnonzero(left <= 1e-9 * np.linalg.norm(matrix, axis=0))
    return int(redundant[0]) if len(redundant) else None
