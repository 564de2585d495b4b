"""A user's stop words, which are cut and folded as the text is."""

from collections.abc import Callable, Sequence

from topyro.text.cutting import Case, Word, fold

Cut = Callable[[str], list[Word]]

_CONTRACTION_PIECES = "aren couldn didn doesn don hadn hasn haven isn ll shouldn ve wasn wouldn"
_MISSING_AUXILIARIES = "did does"
# scikit-learn's list holds these, though each can be what a document is about.
_CONTENT_WORDS = "bill cry empty fire interest mill system thick thin"
_ENDINGS = ("'s", "'m", "'d", "'ll", "'re", "'ve", "n't")
_IRREGULAR = ("ain't", "can't", "shan't", "won't", "n't", "s", "t")


class StopWords:
    """Words and runs of words to leave out, whatever their case.

    `given` is a tokeniser's `stop_words`, and `cut` is how it finds words.

    Attributes:
        words: Those that are one word.
        runs: Those that are several, such as "e-mail", "as well as" or two Chinese characters.
    """

    def __init__(self, given: str | Sequence[str] | None, cut: Cut, case: Case) -> None:
        self.case = case
        self.runs: set[tuple[str, ...]] = set()
        if isinstance(given, str):
            listed = english_stop_words()
            contractions = [word + ending for word in listed for ending in _ENDINGS]
            self.words = {*listed, *contractions, *_IRREGULAR}
            return
        # A token of the user's own may hold what `cut` would split.
        self.words = {fold(entry.strip(), case) for entry in given or ()}
        runs = {tuple(fold(word, case) for word in run_of(entry, cut)) for entry in given or ()}
        self.words |= {run[0] for run in runs if len(run) == 1}
        self.runs = {run for run in runs if len(run) > 1}

    def has(self, word: str) -> bool:
        """Whether `word` is left out wherever it stands."""
        return fold(word, self.case) in self.words

    def blanked(self, words: list[Word]) -> list[Word]:
        """`words` with an empty text for those left out, so that no phrase bridges the gap."""
        if not self.words and not self.runs:
            return words
        folded = tuple(fold(word.text, self.case) for word in words)
        gone = {place for place, word in enumerate(folded) if word in self.words}
        for length in set(map(len, self.runs)):
            for first in range(len(words) - length + 1):
                places = range(first, first + length)
                if folded[first : first + length] in self.runs and all(
                    words[place].joiner or words[place].start == words[place - 1].end
                    for place in places[1:]
                ):
                    gone.update(places)
        return [w._replace(text="") if place in gone else w for place, w in enumerate(words)]


def english_stop_words() -> frozenset[str]:
    """The list that `stop_words="english"` stands for."""
    # Loading this part of scikit-learn would double the time that `import topyro` takes.
    from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

    added = ENGLISH_STOP_WORDS.union(_CONTRACTION_PIECES.split(), _MISSING_AUXILIARIES.split())
    return added.difference(_CONTENT_WORDS.split())


def run_of(entry: str, cut: Cut) -> tuple[str, ...]:
    """The words of `entry`, or none if cutting loses anything but joiners, as of "hello!"."""
    entry = entry.strip()
    words, reached = cut(entry), 0
    for word in words:
        if not word.text or (word.start > reached and not word.joiner):
            return ()
        reached = word.end
    return tuple(word.text for word in words) if reached == len(entry) else ()
