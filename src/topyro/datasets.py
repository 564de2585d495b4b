"""A small labelled corpus that needs no download."""

import importlib
import inspect
import re
import warnings
from collections import Counter
from collections.abc import Iterator

import numpy as np
from sklearn.utils import Bunch

_SUBPACKAGES = ("interpolate", "linalg", "ndimage", "optimize", "signal", "special", "stats")
# All seven names go from every text: if only its own went, their absence would give the class away.
_GIVEAWAYS = re.compile(rf"(?<![a-z])(?:scipy|{'|'.join(_SUBPACKAGES)})(?![a-z])", re.IGNORECASE)
_WORD = re.compile(r"[A-Za-z]{2,}")
# SciPy writes these lines anew at each import, from random numbers and from unordered sets.
_VARYING = re.compile(r"# may vary|[Aa]rgument\(s\) ``\{")
_MOST_DOCUMENTS_SHARING_A_LINE = 10
_FEWEST_WORDS = 10


def load_scipy_docstrings() -> Bunch:
    """Return the docstrings of the installed SciPy's public objects, labelled by subpackage.

    There are about 1,100 documents in 7 classes; the number depends on SciPy's version. The words
    "scipy" and the subpackages' names are removed, as are aliases and lines that many docstrings
    share, such as the generated list of every distribution's methods.

    Returns:
        A `Bunch` of `texts`, `labels` and `names` such as "scipy.linalg.svd", in order of name.
    """
    docstrings = list(_public_docstrings())
    documents_with_line = Counter(
        template
        for _, name, lines in docstrings
        for template in {_template(line, name) for line in lines}
    )
    documents: dict[str, tuple[str, str]] = {}
    for subpackage, name, lines in docstrings:
        own_lines = [
            line
            for line in lines
            if documents_with_line[_template(line, name)] <= _MOST_DOCUMENTS_SHARING_A_LINE
            and not _VARYING.search(line)
        ]
        text = _GIVEAWAYS.sub("", "\n".join(own_lines))
        if len(_WORD.findall(text)) >= _FEWEST_WORDS:
            documents.setdefault(text, (subpackage, f"scipy.{subpackage}.{name}"))
    if not documents:
        raise RuntimeError("SciPy has no docstrings here; run Python without -OO.")
    return Bunch(
        texts=list(documents),
        labels=np.array([subpackage for subpackage, _ in documents.values()]),
        names=[name for _, name in documents.values()],
    )


def _public_docstrings() -> Iterator[tuple[str, str, list[str]]]:
    """Yield the subpackage, name and lines of each distinct docstring."""
    seen = set()
    for subpackage in _SUBPACKAGES:
        module = importlib.import_module(f"scipy.{subpackage}")
        for name in sorted(module.__all__):
            with warnings.catch_warnings():
                warnings.simplefilter("ignore", DeprecationWarning)
                member = getattr(module, name, None)
            docstring = member.__doc__ if callable(member) else None
            if docstring and docstring not in seen:
                seen.add(docstring)
                yield subpackage, name, inspect.cleandoc(docstring).splitlines()


def _template(line: str, name: str) -> str:
    """Blank the object's own name, so that lines generated from one template compare equal."""
    line = line.strip()
    return re.sub(rf"\b{name}\b", "", line) if name in line else line
