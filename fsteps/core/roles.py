"""The roles that mean something to fsteps. Any other only sets a column aside."""

import difflib
import re

from fsteps.runtime.errors import FstepsError

PREDICTOR, OUTCOME, GROUP, CASE_WEIGHTS = "predictor", "outcome", "group", "case_weights"
ANNOTATION, ANNOTATIONS_KEY = "annotation", "fsteps_annotations"
"""The columns that a frame's `attrs` list under the key have this role, until given another."""

_MEANT = {
    "predictor": PREDICTOR,
    "outcome": OUTCOME,
    "group": GROUP,
    "caseweight": CASE_WEIGHTS,
    "weight": CASE_WEIGHTS,
    "sampleweight": CASE_WEIGHTS,
}


def check_role(role: str) -> None:
    """Refuse a near miss, which would set its column aside without a word."""
    word = re.sub(r"[\s_.-]", "", role.casefold()).removesuffix("s")
    # A role that only contains one of these, such as "outcome2" or "subgroup", is deliberate.
    possible = [k for k in _MEANT if k == word or (k not in word and k[0] == word[:1])]
    near = difflib.get_close_matches(word, possible, n=1, cutoff=0.8)
    if near and role not in _MEANT.values():
        raise FstepsError(
            f"the role {role!r} would only set the column aside. Write role={_MEANT[near[0]]!r}; "
            'or, if setting it aside is what you want, a role such as "id".'
        )
