"""Selection steps that compare each row with its neighbours."""

from typing import Literal

import numpy as np

from fsteps.core.arguments import Count, Seed
from fsteps.runtime.arrays import Floats
from fsteps.selection.base import SelectionStep
from fsteps.selection.candidates import Candidates
from fsteps.selection.capabilities import Capabilities

_AUTO_SAMPLE = 5000


class Relief(SelectionStep, name="select_relief", title="Relief"):
    """Keep the columns that best tell each row from its nearest rows with another outcome.

    This is ReliefF, or RReliefF for a numeric outcome. It sees interactions, but not redundancy.
    Scores lie from -1 to 1.

    Args:
        neighbors: How many of the nearest rows to compare with, in each class.
        sample_size: How many rows to start from: None for all, "auto" for at most 5,000.
        distance: How differences in columns add up to the distance between rows.
        random_state: Seeds the sample, if it is not all rows.

    Examples:
        >>> recipe("target ~ .", wine).step_select_relief(top_p=2).prep().step(1).selected
        ['flavanoids', 'od280/od315_of_diluted_wines']
    """

    takes = Capabilities(nominal=True, missing=True)
    neighbors: Count = 5
    sample_size: Count | Literal["auto"] | None = "auto"
    distance: Literal["euclidean", "manhattan"] = "euclidean"
    random_state: Seed = 0

    def score(self, data: Candidates) -> Floats:
        from fsteps.scoring.relief import relief

        size = _AUTO_SAMPLE if self.sample_size == "auto" else self.sample_size
        sample = np.random.default_rng(self.random_state).permutation(data.n_rows)[:size]
        return relief(data, sample, self.neighbors, squared=self.distance == "euclidean")


class MultiSurf(SelectionStep, name="select_multisurf", title="MultiSURF"):
    """Like Relief, with no number of neighbours to choose.

    A row's neighbours are those nearer, by Manhattan distance, than its mean distance less half
    the standard deviation.

    Examples:
        >>> recipe("target ~ .", wine).step_select_multisurf(top_p=2).prep().step(1).selected
        ['proline', 'alcohol']
    """

    takes = Capabilities(nominal=True, missing=True)

    def score(self, data: Candidates) -> Floats:
        from fsteps.scoring.relief import multisurf

        return multisurf(data)


class Laplacian(SelectionStep, name="select_laplacian", title="Laplacian score"):
    """Keep the columns that vary least between neighbouring rows, relative to their variance.

    It needs no outcome, and smaller scores are better.

    Args:
        neighbors: How many of the nearest rows each row is joined to.

    Examples:
        >>> recipe("~ . - target", wine).step_select_laplacian(top_p=2).prep().step(1).selected
        ['flavanoids', 'od280/od315_of_diluted_wines']
    """

    takes = Capabilities(outcome="unused", smaller_is_better=True)
    neighbors: Count = 5

    def score(self, data: Candidates) -> Floats:
        from fsteps.scoring.relief import laplacian

        return laplacian(data, self.neighbors)
