"""Sentences about a study and its result, for the screens and the report."""

from fsteps import __version__
from fsteps.app import methods
from fsteps.app.accuracy import FOLDS, MODELS, Accuracy
from fsteps.app.knowledge import Knowledge
from fsteps.app.runs import Run
from fsteps.app.study import Study
from fsteps.app.widgets import shown
from fsteps.app.wording import PER_DECOYS, RATE, in_prose, names
from fsteps.runtime.errors import counted


def rate_of(study: Study) -> str:
    return f"{RATE.lower()} of {study.voting.false_percent:g}%"


def outcome_summary(study: Study) -> str:
    outcome = study.rows[study.voting.outcome]
    if study.task == "survival":
        events = int(study.rows[study.voting.event].sum())
        return (
            f"Survival: {events:,} rows with the event and {len(outcome) - events:,} censored, "
            f"followed for {shown(float(outcome.min()))} to {shown(float(outcome.max()))}."
        )
    if study.task == "regression":
        return f"Regression: values from {outcome.min():.4g} to {outcome.max():.4g}."
    counts = outcome.value_counts()
    classes = [f"{shown(label)} ({n:,} rows)" for label, n in counts[counts > 0].items()]
    return f"Classification: {names(classes, 12)}."


def rows_summary(study: Study) -> list[str]:
    sentences = []
    if lacking := len(study.frame) - len(study.rows):
        sentences.append(f"{lacking:,} rows have no outcome, and are left out.")
    if study.voting.patient is not None:
        sentences.append(f"The rows come from {study.count_units():,} patients.")
    return sentences


def why_nothing_passes(study: Study, run: Run) -> list[str]:
    """Empty if some feature passes the false-discovery rate, or there is no such rate."""
    passes = run.fitted.solution.passes
    if passes is None or passes.any():
        return []
    beyond = f", beyond what {in_prose(study.voting.given)} can tell" * bool(study.voting.given)
    best = run.fitted.scores.sort_values("count", ascending=False, kind="stable").iloc[0]
    tie = (
        f"{best['variable']} won every vote, but so did a decoy. More “{PER_DECOYS}”, under Votes, "
        "can tell them apart."
    )
    return [
        f"No feature passes the {rate_of(study)}. Each was set against decoys: copies of the "
        "features with the rows shuffled, which cannot have a link to the outcome. None won clearly "
        "more votes than the decoys did.",
        f"So this run does not show that any feature is related to the outcome{beyond}. That is no "
        f"proof that none is: {study.count_units():,} {study.unit}s may be too few to show a weak "
        "link. A fixed number would still give you a list, but it could be all chance.",
        *[tie] * int(best["frequency"] == 1),
    ]


def against_the_rate(study: Study, run: Run) -> list[str]:
    """Where constraints overrule the false-discovery rate, if there is one."""
    solution, sentences = run.fitted.solution, []
    if solution.passes is None:
        return []
    passing = {name for name, passes in zip(solution.names, solution.passes, strict=True) if passes}
    if forced := [name for name in solution.selected if name not in passing]:
        sentences.append(
            f"Kept only by a constraint, without passing the {rate_of(study)}: {names(forced, 4)}."
        )
    if barred := sorted(passing.difference(solution.selected)):
        sentences.append(f"Passed, but kept out by a constraint: {names(barred, 4)}.")
    return sentences


def _about_data(study: Study) -> list[str]:
    voting = study.voting
    patients = f" from {study.count_units():,} patients" * (voting.patient is not None)
    outcome = f"{voting.outcome} ({study.task})"
    if study.task == "survival":
        values = " or ".join(map(shown, voting.event_values or ()))
        outcome = f"survival (time: {voting.outcome}; event: {voting.event} = {values})"
    sentences = [
        f"We analysed {len(study.rows):,} observations{patients}, with "
        f"{study.features.shape[1]:,} candidate features. The outcome was {outcome}."
    ]
    if voting.fill_missing:
        sentences.append(
            "Missing values were replaced by the column's median or commonest category."
        )
    return sentences


def _about_votes(study: Study, run: Run) -> list[str]:
    voting, voters = study.voting, [methods.METHODS[name].name for name in methods.members(study)]
    sentences = [
        "Features were selected by UBayFS (Jenul, Schrunner, Pilz and Tomic, 2022), as implemented "
        f"in fsteps {__version__}, from the votes of {in_prose(voters)}."
    ]
    if voting.keep == "number":
        sentences.append(
            f"Each method chose up to {counted(voting.size, 'feature')} on each of "
            f"{voting.resamples:,} random subsets of 75% of the {study.unit}s."
        )
    else:
        sentences.append(
            f"The candidates competed with {len(run.fitted.decoy_counts)} sets of decoys, made by "
            f"shuffling the {study.unit}s, on {voting.decoy_resamples:,} random halves of the "
            f"{study.unit}s for each set. Those within an estimated {rate_of(study)} could be selected."
        )
    if voting.given:
        sentences.append(f"Each method adjusted for {in_prose(voting.given)}.")
    if unseen := methods.unseen(methods.members(study), study):
        sentences.append(f"No method could vote on the categorical features {names(unseen)}.")
    return sentences


def _about_knowledge(knowledge: Knowledge) -> str:
    weights = "the listed" if knowledge.weights or knowledge.block_weights else "equal"
    rules = f", under {counted(len(knowledge.rules), 'constraint')}" * bool(knowledge.rules)
    return (
        f"The votes were combined with {weights} prior weights in a {knowledge.prior.title()} "
        f"model{rules}."
    )


def _about_accuracy(accuracy: Accuracy) -> list[str]:
    study = accuracy.study
    given = " and the adjusted columns" * bool(study.voting.given)
    interval = (
        f"Scores are over all held-out rows, with 95% intervals from resampling the {study.unit}s."
        if accuracy.is_pooled
        else "Scores are means over the folds, with 95% intervals by Nadeau and Bengio's correction."
    )
    headings, rows = accuracy.table()
    figures = [f"{name} was {value}" for name, value in zip(headings[1:], rows[0][1:], strict=True)]
    if given:
        figures[0] += f", against {rows[1][1]} for the adjusted columns alone"
    return [
        f"Performance was estimated by {FOLDS}-fold cross-validation over {study.unit}s. In each "
        f"fold, the whole selection was repeated, and a ridge-penalised {MODELS[study.task][0]} "
        f"was fitted to the standardised selected features{given}, with gaps in numbers filled by "
        "the median.",
        interval,
        f"{'; '.join(figures)}.",
    ]


def methods_paragraph(study: Study, run: Run, accuracy: Accuracy | None) -> str:
    return " ".join(
        [
            *_about_data(study),
            *_about_votes(study, run),
            _about_knowledge(run.knowledge),
            f"This selected {counted(len(run.fitted.selected), 'feature')}.",
            *against_the_rate(study, run),
            *(_about_accuracy(accuracy) if accuracy else ()),
        ]
    )
