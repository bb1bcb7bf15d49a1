"""Selection steps that compare each row with its neighbours."""

from typing import Literal

import numpy as np

from fsteps.core.arguments import Count, Seed
from fsteps.runtime.arrays import Floats
from fsteps.selection.base import SelectionStep
from fsteps.selection.candidates import Candidates
from fsteps.selection.capabilities import FAR_OUT, TUKEY, Capabilities

_AUTO_SAMPLE = 5000


class _ByNeighbours(SelectionStep, case_weights="used"):
    takes = Capabilities(nominal=True, missing=True, resists_outliers=True, clips=TUKEY)
    robust: bool = True

    def capabilities(self, task: str | None = None) -> Capabilities:
        return self.takes if self.robust else Capabilities(nominal=True, missing=True)


class Relief(_ByNeighbours, name="select_relief", title="Relief"):
    """Keep the columns that best tell each row from its nearest rows with another outcome.

    This is ReliefF, or RReliefF for a numeric outcome. It sees interactions, but not redundancy.
    Scores lie from -1 to 1.

    Args:
        robust: Clip wild values first, and let no gap or lone row sway the scores. False is the
            method as published.
        neighbors: How many of the nearest rows to compare with, in each class.
        sample_size: How many rows to start from: None for all, "auto" for at most 5,000.
        distance: How differences in columns add up to the distance between rows.
        random_state: Seeds the sample, if it is not all rows.

    Examples:
        >>> recipe("target ~ .", wine).step_select_relief(top_p=2).prep().step(1).selected
        ['flavanoids', 'od280/od315_of_diluted_wines']
    """

    neighbors: Count = 5
    sample_size: Count | Literal["auto"] | None = "auto"
    distance: Literal["euclidean", "manhattan"] = "euclidean"
    random_state: Seed = 0

    def score(self, data: Candidates) -> Floats:
        from fsteps.scoring.neighbours.relief import relief

        size = _AUTO_SAMPLE if self.sample_size == "auto" else self.sample_size
        sample = data.sampling.dealt(np.random.default_rng(self.random_state))[:size]
        return relief(data, sample, self.neighbors, self.distance == "euclidean", self.robust)


class MultiSurf(_ByNeighbours, name="select_multisurf", title="MultiSURF"):
    """Like Relief, with no number of neighbours to choose.

    A row's neighbours are those nearer, by Manhattan distance, than its mean distance less half
    the standard deviation.

    Args:
        robust: Clip wild values first, and let no gap or lone row sway the scores. False is the
            method as published.

    Examples:
        >>> recipe("target ~ .", wine).step_select_multisurf(top_p=2).prep().step(1).selected
        ['proline', 'alcohol']
    """

    def score(self, data: Candidates) -> Floats:
        from fsteps.scoring.neighbours.relief import multisurf

        return multisurf(data, self.robust)


class Laplacian(
    SelectionStep, name="select_laplacian", title="Laplacian score", case_weights="used"
):
    """Keep the columns that vary least between neighbouring rows, relative to their variance.

    It needs no outcome, and smaller scores are better.

    Args:
        neighbors: How many of the nearest rows each row is joined to.

    Examples:
        >>> recipe("~ . - target", wine).step_select_laplacian(top_p=2).prep().step(1).selected
        ['flavanoids', 'od280/od315_of_diluted_wines']
    """

    takes = Capabilities(
        outcome="unused", smaller_is_better=True, resists_outliers=True, clips=FAR_OUT
    )
    neighbors: Count = 5

    def score(self, data: Candidates) -> Floats:
        from fsteps.scoring.neighbours.relief import laplacian

        return laplacian(data, self.neighbors)
