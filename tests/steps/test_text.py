import numpy as np
import pandas as pd
import pytest
import snowballstemmer
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.utils import murmurhash3_32

import fsteps
from fsteps import FstepsError, recipe
from fsteps.numerics.tokens import count_tokens
from tests.support import study, table


@pytest.fixture(scope="module")
def media():
    texts = table("modeldata/tate_text")["medium"].head(900)
    return pd.DataFrame({"t": texts.mask(texts.index % 50 == 0)})


@pytest.mark.parametrize(("step", "peer"), [("tf", CountVectorizer), ("tfidf", TfidfVectorizer)])
@pytest.mark.parametrize(("stopwords", "ngrams"), [(None, 1), ("english", 2), (["on", "paper"], 3)])
def test_values_are_scikit_learns(media, step, peer, stopwords, ngrams):
    train, new = media[:600], media[600:]
    options = {"stopwords": stopwords, "ngrams": ngrams, "max_tokens": 10**6}
    prepped = getattr(recipe(data=train), f"step_{step}")("t", **options).prep()
    peer = peer(stop_words=stopwords, ngram_range=(1, ngrams)).fit(train["t"].fillna(""))
    assert list(prepped.bake()) == [f"{step}_t_{token}" for token in peer.get_feature_names_out()]
    for baked, rows in ((prepped.bake(), train), (prepped.bake(new), new)):
        assert_allclose(baked, peer.transform(rows["t"].fillna("")).toarray())


@given(st.lists(st.text("aAbΣİé_1 \n\xa0-'.語", max_size=25), max_size=4), st.integers(1, 3))
@settings(derandomize=True, deadline=None)
def test_tokens_are_scikit_learns(texts, longest):
    counts, tokens = count_tokens(texts, {"aa"}, None, longest)
    analyze = CountVectorizer(stop_words=["aa"], ngram_range=(1, longest)).build_analyzer()
    for text, row in zip(texts, counts.toarray().astype(int), strict=True):
        assert sorted(np.repeat(tokens, row)) == sorted(analyze(text))


def test_the_commonest_tokens_are_kept_and_ties_go_by_name():
    rec = recipe(data=pd.DataFrame({"t": ["zz zz yy", "zz bb", "xx yy aa", "xx"]}))
    assert rec.step_tf("t", max_tokens=2).prep().tidy(1)["token"].tolist() == ["xx", "zz"]
    assert rec.step_tf("t", min_count=2).prep().tidy(1)["count"].tolist() == [2, 2, 3]
    with pytest.raises(FstepsError, match="'t' has no word that occurs 4 times"):
        rec.step_tf("t", min_count=4).prep()


def test_weights_count_as_shares_of_the_rows():
    data = pd.DataFrame({"t": ["aa bb", "aa", "cc"], "w": [1, 1, 4], "y": 0})
    found = study(data).step_tfidf("t", max_tokens=2).prep().tidy(1)
    assert found["token"].tolist() == ["aa", "cc"]
    assert_allclose(found["idf"], 1 + np.log([4 / 2, 4 / 3]))


def test_stems(media, tmp_path):
    stem, words = snowballstemmer.stemmer("english").stemWord, CountVectorizer().build_analyzer()
    peer = CountVectorizer(analyzer=lambda text: list(map(stem, words(text))))
    recipe(data=media).step_tf("t", stem="english").prep().save(tmp_path / "file")
    baked = fsteps.load(tmp_path / "file").bake(media)
    assert_array_equal(baked, peer.fit_transform(media["t"].fillna("")).toarray())
    assert_frame_equal(recipe(data=media).step_tf("t", stem=stem).prep().bake(), baked)


def test_bad_arguments(media):
    rec = recipe(data=media.assign(u="x"))
    for make, message in (
        (lambda: rec.step_tf("t", stopwords="french"), '"english" or a list'),
        (lambda: rec.step_tf("t", stem="englsh").prep(), "Did you mean 'english'"),
        (lambda: rec.step_regex("t", pattern="("), "not a regular expression"),
        (lambda: rec.step_count("t", "u", pattern="a", result="n").prep(), "result names one"),
    ):
        with pytest.raises(FstepsError, match=message):
            make()


@pytest.mark.parametrize("signed", [True, False])
def test_hashes_are_murmurhash_of_the_text(signed):
    rec = recipe(data=pd.DataFrame({"x": ["seen"]}))
    prepped = rec.step_dummy_hash("x", num_terms=7, signed=signed).prep()
    texts, expected = ["cat", "dog", "é", "", "12"], np.zeros((6, 7))
    for row, code in enumerate(map(murmurhash3_32, texts)):
        expected[row, abs(code) % 7] = -1 if signed and code < 0 else 1
    assert_array_equal(prepped.bake(pd.DataFrame({"x": [*texts, None]})), expected)
    assert_array_equal(prepped.bake(pd.DataFrame({"x": [12.0]})), expected[[4]])


def test_patterns_are_as_in_pandas(media):
    rec = recipe(data=media).step_regex("t", pattern=r"(?i)\boil").step_count("t", pattern="[,.]")
    baked, texts = rec.prep().bake(), media["t"].fillna("").astype(object)
    assert_array_equal(baked["t_oil"], texts.str.contains(r"\boil", case=False))
    assert_array_equal(baked["t_count"], texts.str.count("[,.]"))


@pytest.mark.parametrize("earlier", ["novel", "other"])
@pytest.mark.parametrize(
    "reads", [fsteps.step_tfidf("text"), fsteps.step_regex("text", pattern="a")]
)
def test_text_that_an_earlier_step_would_erase_is_refused(earlier, reads):
    rec = recipe(data=pd.DataFrame({"text": ["an apple", "a pear"]}))
    with pytest.raises(FstepsError, match="every new text in 'text'"):
        getattr(rec, f"step_{earlier}")("text").add(reads).prep()
