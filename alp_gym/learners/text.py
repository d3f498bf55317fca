"""TF-IDF of the items' text, as scikit-learn's `TfidfVectorizer` gives it, but counted in bulk.

Each reset encodes a new pool, so this is most of its time.
"""

import re
import unicodedata
from collections.abc import Callable
from itertools import filterfalse, repeat
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from alp_gym.items import Items, Rows
from alp_gym.support.jit import kernel
from alp_gym.tables.columns import UNSPACED

_ASCII = 128
_MARKS = 100
_MARK_WEIGHT = 0.15
_LETTER, _WHOLE_WORD, _MARK = rf"[^\W{UNSPACED}]", rf"[{UNSPACED}]", r"[^\w\s]"

Characters = NDArray[np.uint32]
Split = Callable[[list[str]], tuple[list[str], Rows]]
"""Gives all the texts' terms in one list, and the text that each came from."""


class Text:
    """Words and punctuation marks; or letter sequences, where the texts are mostly single words."""

    def __init__(self, most_terms: int | None) -> None:
        self._most_terms = most_terms

    def fit_transform(self, pool: Items) -> Any:
        texts = pool.texts()
        if len(" ".join(texts).split(maxsplit=2 * len(texts))) < 2 * len(texts):
            # Names, addresses, or a script without spaces: whole words would seldom recur.
            self._parts = [_Terms(_letter_sequences, 1, self._most_terms)]
        else:
            # Punctuation and emoji often tell classes apart, but at full weight they drown the words.
            self._parts = [_Terms(_words, 1, self._most_terms), _Terms(_marks, _MARK_WEIGHT, _MARKS)]
        # The extra text keeps the vocabularies from being empty.
        return sparse.hstack([part.fit_transform([*texts, "a."])[:-1] for part in self._parts], format="csr")

    def transform(self, items: Items) -> Any:
        texts = items.texts()
        return sparse.hstack([part.transform(texts) for part in self._parts], format="csr")


class _Terms:
    """One kind of term: 1 + log of its count, times its inverse document frequency, scaled to `length`."""

    def __init__(self, split: Split, length: float, most: int | None) -> None:
        self._split, self._length, self._most = split, length, most

    def fit_transform(self, texts: list[str]) -> Any:
        terms, owners = self._split(texts)
        vocabulary = sorted(set(terms))
        self._columns = dict(zip(vocabulary, range(len(vocabulary)), strict=True))
        counts = self._count(terms, owners, len(texts))
        if self._most is not None and len(vocabulary) > self._most:
            kept = np.sort(np.argsort(-counts.sum(axis=0).A1)[: self._most])
            self._columns = {vocabulary[old]: new for new, old in enumerate(kept)}
            counts = counts[:, kept]
        texts_with_term = np.bincount(counts.indices, minlength=counts.shape[1])
        self._rarity = np.log((len(texts) + 1) / (texts_with_term + 1)) + 1
        return self._weigh(counts)

    def transform(self, texts: list[str]) -> Any:
        return self._weigh(self._count(*self._split(texts), len(texts)))

    def _count(self, terms: list[str], owners: Rows, n_texts: int) -> Any:
        columns = np.fromiter(map(self._columns.get, terms, repeat(-1)), np.int64, len(terms))
        width = len(self._columns)
        cells, counts = np.unique((owners * width + columns)[columns >= 0], return_counts=True)
        starts = np.searchsorted(cells, np.arange(n_texts + 1) * width)
        return sparse.csr_matrix((counts.astype(np.float64), cells % width, starts), (n_texts, width))

    def _weigh(self, counts: Any) -> Any:
        values = (np.log(counts.data) + 1) * self._rarity[counts.indices]
        owners = np.repeat(np.arange(counts.shape[0]), np.diff(counts.indptr))
        counts.data = values / np.sqrt(np.bincount(owners, values * values))[owners] * self._length
        return counts


def _words(texts: list[str]) -> tuple[list[str], Rows]:
    """Runs of letters and digits, in lower case and without accents. In an unspaced script, characters."""
    plain = [text if text.isascii() else _without_accents(text) for text in map(str.lower, texts)]
    characters, ends = _joined(plain)
    is_letter, is_whole_word = _matches(characters, _LETTER, _WHOLE_WORD)
    starts = np.flatnonzero(is_whole_word | (is_letter & ~np.roll(is_letter, 1)))
    spaced = np.where(is_letter | is_whole_word, characters, ord(" "))
    if is_whole_word.any():
        spaced = np.insert(spaced, starts, ord(" "))
    return _string(spaced).split(), _owners(starts, ends)


def _without_accents(text: str) -> str:
    return "".join(filterfalse(unicodedata.combining, unicodedata.normalize("NFKD", text)))


def _marks(texts: list[str]) -> tuple[list[str], Rows]:
    characters, ends = _joined(texts)
    places = np.flatnonzero(*_matches(characters, _MARK))
    return list(_string(characters[places])), _owners(places, ends)


def _letter_sequences(texts: list[str]) -> tuple[list[str], Rows]:
    from sklearn.feature_extraction.text import CountVectorizer

    split = CountVectorizer(strip_accents="unicode", analyzer="char_wb", ngram_range=(1, 4)).build_analyzer()
    each = list(map(split, texts))
    return [term for terms in each for term in terms], np.repeat(np.arange(len(texts)), list(map(len, each)))


def _joined(texts: list[str]) -> tuple[Characters, Rows]:
    """All the texts' characters, with a space after each text, and where each text ends."""
    joined = " ".join([*texts, ""]).encode("utf-32-le", "surrogatepass")
    return np.frombuffer(joined, "<u4"), np.cumsum(np.fromiter(map(len, texts), np.int64, len(texts)) + 1)


def _string(characters: Characters) -> str:
    return characters.tobytes().decode("utf-32-le", "surrogatepass")


def _matches(characters: Characters, *patterns: str) -> list[NDArray[np.bool_]]:
    """For each pattern, which characters match it. Each distinct character is tried once."""
    codes = np.union1d(np.arange(_ASCII), characters[characters >= _ASCII]).astype("<u4")
    matches = []
    for pattern in patterns:
        table = np.zeros(codes[-1] + 1, bool)
        table[list(map(ord, re.findall(pattern, _string(codes))))] = True
        matches.append(np.empty(len(characters), bool))
        _look_up(table, characters, matches[-1])
    return matches


@kernel
def _look_up(table: NDArray[np.bool_], characters: Characters, found: NDArray[np.bool_]) -> None:
    """NumPy would first copy the characters to 64 bits."""
    for place in range(len(characters)):
        found[place] = table[characters[place]]


def _owners(places: Rows, ends: Rows) -> Rows:
    return np.repeat(np.arange(len(ends)), np.diff(places.searchsorted(ends), prepend=0))
