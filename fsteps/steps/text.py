"""Numbers from text: word counts, hashes and patterns."""

import re
from collections.abc import Callable, Iterable, Sequence
from itertools import repeat
from typing import Annotated, Any
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from fsteps.core.arguments import Count, Function, from_to
from fsteps.core.columns import Column, Levels, Name, Nominal, plain
from fsteps.core.fitted import TidyColumns
from fsteps.core.step import Context
from fsteps.core.table import Table
from fsteps.numerics.blocks import Block, Dense
from fsteps.numerics.sparse import Sparse
from fsteps.numerics.tokens import count_tokens
from fsteps.runtime.arrays import CACHED_CELLS, Floats, Ints
from fsteps.runtime.errors import FstepsError, listing, require_extra, suggestion
from fsteps.steps.bases.parts import FittedParts, Learned, Part, PartsStep, numbered
from fsteps.steps.levels import Novel, Other

# The counts that prep made of a table's columns, until it bakes that table: it reads each text once.
_COUNTED: WeakKeyDictionary[Table, dict[Part, tuple[Any, Ints]]] = WeakKeyDictionary()


def _texts(table: Table, name: Name) -> tuple[list[str], Ints]:
    """A column's distinct values as text, and each row's place among them: one past them if missing."""
    if isinstance(column := table.columns[name], Nominal):
        codes, values = column.codes, [*column.levels.values, *column.unseen]
    else:  # Making levels of free text would sort it, for nothing.
        codes, distinct = pd.factorize(column)
        values = distinct.tolist()
    texts = [value if isinstance(value, str) else str(plain(value)) for value in values]
    return texts, np.where(codes < 0, len(texts), codes)


def _check_unaltered(columns: list[Name], context: Context) -> None:
    for earlier in context.schema.history:
        if isinstance(earlier.step, Novel | Other) and (
            lost := [name for name in columns if name in earlier.writes]
        ):
            raise FstepsError(
                f"step {earlier.id!r} would have replaced every new text in {listing(lost)} by one "
                "word. Put this step before it, or leave the text out of it."
            )


class _SparseStep(PartsStep):
    """Makes columns that are mostly 0 from each nominal one: override `plan` and `matrix`."""

    accepts = ("nominal",)
    makes = "numeric"
    keep_original_cols: bool = False

    def matrix(self, table: Table, part: Part) -> Any:
        """A SciPy sparse matrix, with a column for each name in `part.writes`."""
        raise NotImplementedError

    def compute_all(self, table: Table, fitted: FittedParts) -> Block:
        matrices = [self.matrix(table, part).astype(float) for part in fitted.parts]
        if len(table) * len(fitted.writes) <= CACHED_CELLS:
            return Dense(np.vstack([matrix.toarray().T for matrix in matrices]))
        return Sparse.joined(list(map(Sparse.of, matrices)))


class _WordStep(_SparseStep, case_weights="used"):
    max_tokens: Count = 1000
    min_count: Count = 1
    stopwords: str | Sequence[str] | None = None
    ngrams: Annotated[int, from_to(1, 10)] = 1
    stem: str | Function | None = None

    def check(self) -> None:
        if isinstance(self.stopwords, str) and self.stopwords != "english":
            raise FstepsError(
                f'stopwords must be "english" or a list of words, not {self.stopwords!r}.'
            )

    def learn(self, counts: Any, weights: Floats) -> Learned:
        """From the kept tokens' counts in each distinct text, and how much each text weighs."""
        return {}

    def weighted(self, counts: Any, learned: Learned) -> Any:
        return counts

    def learns_from(self, columns: list[Name], context: Context) -> list[Name]:
        return columns

    def plan(self, table: Table, columns: list[Name], context: Context) -> Iterable[Part]:
        from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

        _check_unaltered(columns, context)
        listed = ENGLISH_STOP_WORDS if self.stopwords == "english" else self.stopwords or ()
        stopwords = sorted(word.lower() for word in listed)
        for name in columns:
            counts, tokens, places = self._count(table, name, stopwords)
            repeats, weights = (
                np.bincount(places, w, counts.shape[0]) for w in (None, table.weights)
            )
            totals = np.where(repeats @ counts >= self.min_count, weights @ counts, 0)
            if not (kept := _commonest(tokens, totals, self.max_tokens)):
                often = f" that occurs {self.min_count} times" if self.min_count > 1 else ""
                raise FstepsError(
                    f"column {name!r} has no word{often}. A word has two or more letters or "
                    "digits, and is not among the stopwords."
                )
            counts = counts[:, kept].tocsr()
            learned = {
                "tokens": Levels(tuple(tokens[j] for j in kept)),
                "stopwords": stopwords,
                "count": totals[kept],
                **self.learn(counts, weights),
            }
            part = Part([name], [f"{self.name}_{name}_{tokens[j]}" for j in kept], learned)
            _COUNTED.setdefault(table, {})[part] = counts, places
            yield part

    def matrix(self, table: Table, part: Part) -> Any:
        counted = _COUNTED.get(table, {})
        counts, places = counted.pop(part) if part in counted else self._count_known(table, part)
        return self.weighted(counts, part.learned)[places]

    def _count_known(self, table: Table, part: Part) -> tuple[Any, Ints]:
        from scipy.sparse import csr_array

        counts, tokens, places = self._count(table, part.reads[0], part.learned["stopwords"])
        positions = np.fromiter(map(part.learned["tokens"].positions.get, tokens, repeat(-1)), int)
        known = np.flatnonzero(positions >= 0)
        found = counts[:, known[np.argsort(positions[known])]].tocsr()
        columns = np.sort(positions[known])[found.indices]
        shape = found.shape[0], len(part.writes)
        return csr_array((found.data, columns, found.indptr), shape), places

    def _count(self, table: Table, name: Name, stopwords: list[str]) -> tuple[Any, list[str], Ints]:
        texts, places = _texts(table, name)
        stem = _stemmer(self.stem) if isinstance(self.stem, str) else self.stem
        return *count_tokens([*texts, ""], set(stopwords), stem, self.ngrams), places

    def report(self, part: Part) -> TidyColumns:
        return {
            "terms": part.reads * len(part.writes),
            "token": part.learned["tokens"].values,
            "count": part.learned["count"],
        }


def _commonest(tokens: list[str], totals: Floats, most: int) -> list[int]:
    """The positions of the tokens with the highest totals above 0, by name. Ties go by name too."""
    totals = totals.astype(np.float32)  # Sums of weights that differ only by rounding are tied.
    least = np.sort(totals)[-most:].min(initial=np.inf)
    by_name = sorted(np.flatnonzero((totals >= least) & (totals > 0)), key=tokens.__getitem__)
    return [by_name[j] for j in np.sort(np.argsort(-totals[by_name], kind="stable")[:most])]


def _stemmer(language: str) -> Callable[[str], str]:
    require_extra("stem", "snowballstemmer")
    import snowballstemmer

    if language not in (known := snowballstemmer.algorithms()):
        advice = suggestion(language, known) or f" There are {listing(sorted(known), None)}."
        raise FstepsError(f"there is no stemmer for {language!r}.{advice}")
    stem: Callable[[str], str] = snowballstemmer.stemmer(language).stemWord
    return stem


class Tf(_WordStep, name="tf", title="Word counts"):
    """Replace text by how often it has each of the commonest words, in `tf_<column>_<token>`.

    A word is two or more letters or digits, in lower case. Missing text gives zeros.

    Args:
        keep_original_cols: Whether to keep the text.
        max_tokens: How many tokens to keep for each column, at most.
        min_count: How often a token must occur in the training rows.
        stopwords: Words to pass over: "english", or a list.
        ngrams: The most consecutive words that count as a token; 2 gives words and pairs.
        stem: A language such as "english", which needs the extra `stem`; or a function of a word.

    Examples:
        >>> data = pd.DataFrame({"note": ["Good, good tea", None]})
        >>> recipe(data=data).step_tf("note").prep().bake().to_dict("list")
        {'tf_note_good': [2.0, 0.0], 'tf_note_tea': [1.0, 0.0]}
    """


class Tfidf(_WordStep, name="tfidf", title="TF-IDF"):
    """Replace text by word counts in which rare words weigh more, in `tfidf_<column>_<token>`.

    The words are those of `step_tf`. A word in d of n training rows weighs 1 + log((1 + n) / (1 + d)),
    and each row is then scaled to length 1, as in scikit-learn. Missing text gives zeros.

    Args:
        keep_original_cols: Whether to keep the text.
        max_tokens: How many tokens to keep for each column, at most.
        min_count: How often a token must occur in the training rows.
        stopwords: Words to pass over: "english", or a list.
        ngrams: The most consecutive words that count as a token; 2 gives words and pairs.
        stem: A language such as "english", which needs the extra `stem`; or a function of a word.

    Examples:
        >>> data = pd.DataFrame({"note": ["good tea", "tea"]})
        >>> recipe(data=data).step_tfidf("note").prep().bake().round(2).to_dict("list")
        {'tfidf_note_good': [0.81, 0.0], 'tfidf_note_tea': [0.58, 1.0]}
    """

    def learn(self, counts: Any, weights: Floats) -> Learned:
        return {"idf": 1 + np.log((1 + weights.sum()) / (1 + weights @ counts.sign()))}

    def weighted(self, counts: Any, learned: Learned) -> Any:
        from sklearn.preprocessing import normalize

        counts.data *= learned["idf"][counts.indices]
        return normalize(counts, copy=False)

    def report(self, part: Part) -> TidyColumns:
        return {**super().report(part), "idf": part.learned["idf"]}


class DummyHash(_SparseStep, name="dummy_hash", title="Feature hashing", case_weights="needless"):
    """Replace a column of any number of levels by a few indicators, which levels share.

    The hash of a level's text picks one of the columns `dummyhash_<column>_<number>`, as in
    scikit-learn's `FeatureHasher`, so unseen levels need no care. A missing value gives zeros.

    Args:
        keep_original_cols: Whether to keep the nominal columns.
        num_terms: How many indicators for each column.
        signed: Whether half of all levels get -1, so that those that share a column tend to cancel.

    Examples:
        >>> data = pd.DataFrame({"x": ["cat", "dog"]})
        >>> recipe(data=data).step_dummy_hash("x", num_terms=2).prep().bake().columns.tolist()
        ['dummyhash_x_1', 'dummyhash_x_2']
    """

    num_terms: Annotated[int, from_to(1, 2**20)] = 32
    signed: bool = True

    def plan(self, table: Table, columns: list[Name], context: Context) -> Iterable[Part]:
        return [Part([name], [*numbered(f"dummyhash_{name}_", self.num_terms)]) for name in columns]

    def matrix(self, table: Table, part: Part) -> Any:
        from sklearn.feature_extraction import FeatureHasher

        texts, places = _texts(table, part.reads[0])
        hasher = FeatureHasher(self.num_terms, input_type="string", alternate_sign=self.signed)
        return hasher.transform([*([text] for text in texts), []])[places]


class _PatternStep(PartsStep, case_weights="needless"):
    accepts = ("nominal",)
    makes = "numeric"
    pattern: str
    result: str | None = None
    keep_original_cols: bool = True

    def check(self) -> None:
        try:
            re.compile(self.pattern)
        except re.error as error:
            raise FstepsError(f"{self.pattern!r} is not a regular expression: {error}.") from None

    def measure(self, pattern: re.Pattern[str], text: str) -> int:
        raise NotImplementedError

    def plan(self, table: Table, columns: list[Name], context: Context) -> Iterable[Part]:
        _check_unaltered(columns, context)
        if self.result and len(columns) > 1:
            raise FstepsError(
                f"result names one column, but it would make one for each of {listing(columns)}."
            )
        words = re.findall(r"\w+", re.sub(r"\\.|\(\?\w+\)", " ", self.pattern))
        suffix = "_".join(words) or self.id
        return [Part([name], [self.result or f"{name}_{suffix}"]) for name in columns]

    def compute(self, table: Table, part: Part) -> Iterable[Column]:
        (texts, places), pattern = _texts(table, part.reads[0]), re.compile(self.pattern)
        return [np.array([*(self.measure(pattern, text) for text in texts), 0], float)[places]]

    def report(self, part: Part) -> TidyColumns:
        return {"terms": part.reads, "pattern": [self.pattern], "result": part.writes}


class Regex(_PatternStep, name="regex", title="Pattern detection"):
    """Add a column that is 1 where text matches a pattern, and 0 elsewhere or if it is missing.

    Args:
        pattern: A Python regular expression. Begin it with `(?i)` to ignore case.
        result: The new column's name; by default, the column's and the words of the pattern.
        keep_original_cols: Whether to keep the text.

    Examples:
        >>> data = pd.DataFrame({"soil": ["very stony", "sandy"]})
        >>> recipe(data=data).step_regex("soil", pattern="rock|ston").prep().bake().soil_rock_ston.tolist()
        [1.0, 0.0]
    """

    def measure(self, pattern: re.Pattern[str], text: str) -> int:
        return pattern.search(text) is not None


class CountMatches(_PatternStep, name="count", title="Pattern counts"):
    """Add a column of how often text matches a pattern, without overlaps. Missing text gives 0.

    Args:
        pattern: A Python regular expression. Begin it with `(?i)` to ignore case.
        result: The new column's name; by default, the column's and the words of the pattern.
        keep_original_cols: Whether to keep the text.

    Examples:
        >>> data = pd.DataFrame({"note": ["Wow!!", "Fine."]})
        >>> recipe(data=data).step_count("note", pattern="!", result="n").prep().bake().n.tolist()
        [2.0, 0.0]
    """

    def measure(self, pattern: re.Pattern[str], text: str) -> int:
        return len(pattern.findall(text))
