"""Counting the words of texts, and runs of them."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence, Set
from itertools import chain, count
from typing import Any

import numpy as np

from fsteps.runtime.arrays import Ints

_WORD = re.compile(r"\w\w+")


def count_tokens(
    texts: Sequence[str], stopwords: Set[str], stem: Callable[[str], str] | None, longest: int
) -> tuple[Any, list[str]]:
    """A sparse matrix with a row for each text and a column for each token; and those tokens.

    A token is a run of up to `longest` words, in lower case and joined by spaces. A word is two or
    more letters or digits, and not among `stopwords`.
    """
    from scipy.sparse import csr_array

    owners, codes, words = _words(texts, stopwords, stem)
    tokens, rows, columns = list(words), [owners], [codes]
    starts, runs, names = np.arange(len(codes)), codes, words
    ends = np.cumsum(np.bincount(owners))[owners] if longest > 1 else starts
    for extra in range(1, longest):
        fits = starts + extra < ends[starts]
        starts = starts[fits]
        pairs, runs = np.unique(
            runs[fits] * len(words) + codes[starts + extra], return_inverse=True
        )
        heads, tails = (each.tolist() for each in np.divmod(pairs, len(words)))
        names = [f"{names[head]} {words[tail]}" for head, tail in zip(heads, tails, strict=True)]
        rows.append(owners[starts])
        columns.append(runs + len(tokens))
        tokens += names
    places = np.concatenate(rows), np.concatenate(columns)
    # Built by columns, in which the rows are in order already, so that nothing needs sorting.
    counts = csr_array((np.ones(len(places[0])), places[::-1]), (len(tokens), len(texts))).T
    return counts, tokens


def _words(
    texts: Sequence[str], stopwords: Set[str], stem: Callable[[str], str] | None
) -> tuple[Ints, Ints, list[str]]:
    """Each word's text and code, in order, and what the codes stand for."""
    # Splitting at spaces is several times quicker than the pattern, which then reads each piece once.
    lengths, pieces, distinct = _coded(map(str.split, map(str.lower, texts)))
    found: Iterable[list[str]] = map(_WORD.findall, distinct)
    if stopwords:
        found = ([word for word in words if word not in stopwords] for words in found)
    sizes, codes, words = _coded(found)
    if stem:
        _, stems, words = _coded([stem(word)] for word in words)
        codes = stems[codes]
    firsts, sizes = (np.cumsum(sizes) - sizes)[pieces], sizes[pieces]
    places = np.repeat(firsts - np.cumsum(sizes) + sizes, sizes) + np.arange(sizes.sum())
    return np.repeat(np.repeat(np.arange(len(texts)), lengths), sizes), codes[places], words


def _coded(lists: Iterable[list[str]]) -> tuple[Ints, Ints, list[str]]:
    """The length of each list, a code for every item, and what the codes stand for."""
    lengths: list[int] = []
    known: dict[str, int] = defaultdict(count().__next__)

    def measured() -> Iterator[list[str]]:
        for items in lists:
            lengths.append(len(items))
            yield items

    codes = np.fromiter(map(known.__getitem__, chain.from_iterable(measured())), int)
    return np.array(lengths, dtype=int), codes, list(known)
