"""Target encoding, SMOTE and TF-IDF beside scikit-learn and imbalanced-learn."""

import numpy as np
import pandas as pd
from imblearn.over_sampling import SMOTE
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.preprocessing import TargetEncoder

import fsteps as fs
from benchmarks.measure import compare, comparison, timed
from benchmarks.shapes import public


def _beside(name, data, rec, peer, target, agreement):
    """Time `rec` and the peer's fit_transform and transform, each as a function of a frame."""
    fit_transform, transform = peer
    x = data.drop(columns="y", errors="ignore")
    peer_seconds = timed(lambda: fit_transform(x))[0]
    compare("Prep and bake", name, data, lambda: rec.prep().bake(), peer_seconds, target)
    prepped, (peer_seconds, expected) = rec.prep(), timed(lambda: transform(x))

    def verdict(baked):
        return "same values" if agreement(baked, expected, x) else "**differs**"

    compare("Bake", name, data, lambda: prepped.bake(x), peer_seconds, target, verdict)


def _same_weights(baked, expected, x):
    """On the same tokens, for scikit-learn breaks ties for the last places in no set way."""
    tokens = baked.columns.str.removeprefix("tfidf_text_")
    peer = TfidfVectorizer(vocabulary=tokens, ngram_range=(1, 2))
    return np.allclose(baked, peer.fit_transform(x["text"]).toarray())


def lencode():
    comparison("Target encoding of 500,000 rows, beside TargetEncoder")
    random, n_rows = np.random.default_rng(0), 500_000
    columns = {
        f"x{levels}": np.char.add("level ", random.integers(levels, size=n_rows).astype(str))
        for levels in (20, 700, 20_000)
    }
    for name, chosen, y in (
        ("3 columns, numbers", list(columns), random.normal(size=n_rows)),
        ("3 columns, 2 classes", list(columns), random.integers(2, size=n_rows)),
        ("700 levels, numbers", ["x700"], random.normal(size=n_rows)),
    ):
        data, peer = pd.DataFrame({c: columns[c] for c in chosen}).assign(y=y), TargetEncoder()
        rec = fs.recipe("y ~ .", data).step_lencode(chosen)
        jobs = (lambda x, p=peer, y=y: p.fit_transform(x, y), peer.transform)
        _beside(name, data, rec, jobs, 2, lambda baked, expected, x: np.allclose(baked, expected))


def smote():
    comparison("SMOTE on 50,000 rows, beside imbalanced-learn")
    random, n_rows = np.random.default_rng(0), 50_000
    for n_columns, share in ((5, 0.1), (10, 0.1), (20, 0.02), (20, 0.1), (20, 0.3), (100, 0.1)):
        x = pd.DataFrame(random.normal(size=(n_rows, n_columns))).add_prefix("x")
        data = x.assign(y=(random.random(n_rows) < share).astype(int))
        seconds, (_, y) = timed(lambda x=x, y=data["y"]: SMOTE(random_state=0).fit_resample(x, y))
        compare(
            "Prep and bake",
            f"{n_columns} columns, {share:.0%} rare",
            data,
            lambda data=data: fs.recipe("y ~ .", data).step_smote().prep().bake(),
            seconds,
            2,
            lambda baked, y=y: "same classes" if np.array_equal(baked["y"], y) else "**differs**",
        )


def tfidf():
    comparison("TF-IDF of 1,000 tokens, beside TfidfVectorizer, whose result is sparse")
    reviews = public("modeldata", "training_data")["review"]
    tweets = public("dslabs", "trump_tweets")["text"].dropna()
    for name, texts, ngrams in (
        ("reviews", reviews, 1),
        ("reviews", reviews, 2),
        ("tweets", tweets, 1),
    ):
        data = pd.DataFrame({"text": texts})
        peer = TfidfVectorizer(max_features=1000, ngram_range=(1, ngrams))
        rec = fs.recipe(data=data).step_tfidf("text", ngrams=ngrams)
        jobs = (
            lambda x, p=peer: p.fit_transform(x["text"]),
            lambda x, p=peer: p.transform(x["text"]),
        )
        _beside(f"{len(data):,} {name}, ngrams={ngrams}", data, rec, jobs, 0.91, _same_weights)
