"""What to say of a step that R has, and that fsteps spells differently or lacks."""

from fsteps.core.step import STEPS
from fsteps.runtime.errors import FstepsError, suggestion

_IN_PANDAS = "Do it before the recipe, with"
_BY_NEIGHBOURS = "It would make a row's result depend on the rows that it is baked with."

# The advice for each, and the names in recipes, textrecipes, themis and embed.
_ADVICE = {
    "Use step_boxcox.": "BoxCox",
    "Use step_yeojohnson.": "YeoJohnson",
    "Use step_ordernorm.": "orderNorm best_normalize bestNormalize",
    "Use step_impute_mean.": "meanimpute",
    "Use step_impute_median.": "medianimpute",
    "Use step_impute_mode.": "modeimpute",
    "Use step_impute_knn.": "knnimpute",
    "Use step_impute_bag.": "bagimpute",
    "Use step_as_nominal. Text is nominal already.": "string2factor num2factor bin2factor",
    "It is not needed: every step takes text and categories alike.": "factor2string unorder",
    "Use step_integer, on an ordered category.": "ordinalscore",
    "Use step_bs.": "spline_b",
    "Use step_ns.": "spline_natural",
    "Use step_bs or step_ns; no spline here constrains its shape.": (
        "spline_convex spline_monotone spline_nonnegative"
    ),
    "Use step_poly.": "poly_bernstein",
    "Use step_rename, with a mapping from old names to new.": "rename_at clean_names",
    'Use step_rm, as in step_rm(all_predictors() - ["a", "b"]).': "select",
    "Use step_mutate.": "mutate_at relu hyperbolic invlogit geodist impute_lower lowerimpute",
    "It is not needed: models fit their own intercept.": "intercept",
    "Use step_filter, step_downsample, or pandas before the recipe.": "slice sample",
    f"{_IN_PANDAS} sort_values.": "arrange",
    "Use evaluate on data with a shuffled column, made in pandas.": "shuffle",
    "Bake a grid of rows that you make in pandas.": "profile",
    f"{_BY_NEIGHBOURS} {_IN_PANDAS} shift.": "lag",
    f"{_BY_NEIGHBOURS} {_IN_PANDAS} rolling.": "window impute_roll rollimpute",
    f"{_IN_PANDAS} str.get_dummies; or use step_tf.": "dummy_extract dummy_multi_choice",
    f"{_IN_PANDAS} pandas' str methods.": "clean_levels text_normalization tokenmerge untokenize",
    "Use step_pca.": "pca_truncated",
    "Use step_transformer, with KernelPCA.": "kpca kpca_poly kpca_rbf",
    "Use step_transformer, with SparsePCA.": "pca_sparse pca_sparse_bayes",
    "Use step_transformer, with Isomap.": "isomap",
    "Use step_transformer, with NMF.": "nnmf nnmf_sparse",
    "Use step_transformer, with umap.UMAP.": "umap",
    "Use step_transformer, with LinearDiscriminantAnalysis.": "classdist classdist_shrunken depth",
    "Use step_tf, and then step_transformer with LatentDirichletAllocation.": "lda",
    "step_tfidf and step_tf split the text themselves. Give one of them the text column.": (
        "tokenize tokenize_bpe tokenize_sentencepiece tokenize_wordpiece"
    ),
    "Use stopwords= in step_tfidf or step_tf.": "stopwords",
    "Use stem= in step_tfidf or step_tf.": "stem lemma",
    "Use ngrams= in step_tfidf or step_tf.": "ngram",
    "Use max_tokens= and min_count= in step_tfidf or step_tf.": "tokenfilter",
    "Use step_tf with max_tokens=; step_dummy_hash hashes whole values.": "texthash",
    "Use step_count, once for each pattern.": "textfeature",
    "It needs a language model. Compute those columns before the recipe.": (
        "word_embeddings pos_filter sequence_onehot"
    ),
    "Use step_lencode.": "lencode_glm lencode_mixed lencode_bayes embed woe",
    "Use step_dummy_hash.": "feature_hash",
    "Use step_other or step_lencode.": "collapse_cart collapse_stringdist",
    "Use step_discretize or step_cut; no binning step looks at the outcome.": (
        "discretize_cart discretize_xgb"
    ),
    "Use step_smote, which takes nominal predictors too.": "smotenc smoten bsmote adasyn rose",
    "Use step_downsample.": "nearmiss tomek",
}
R_NAMES = {f"step_{name}": advice for advice, names in _ADVICE.items() for name in names.split()}


class NoSuchStepError(FstepsError, AttributeError):
    """An `AttributeError` too, so that `hasattr` is false."""


def no_attribute(owner: str, name: str) -> AttributeError:
    """The error for a name that a recipe, or the package, does not have."""
    if not name.startswith("step_"):
        return AttributeError(f"{owner} has no attribute {name!r}")
    if name in R_NAMES:
        return NoSuchStepError(f"fsteps has no {name}. {R_NAMES[name]}")
    near = suggestion(name.removeprefix("step_"), STEPS).replace(" '", " 'step_")
    return NoSuchStepError(f"fsteps has no {name}.{near}")
