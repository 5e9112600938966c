"""Which raters, and which tasks, can be compared at all."""

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from raters.engine import Anchors, Ratings
from raters.engine.inputs import Indices


def linked_groups(ratings: Ratings, anchors: Anchors) -> tuple[Indices, Indices]:
    """The group of each rater and of each examinee, counting from 1 by falling number of ratings.

    Raters are linked by an examinee whom both rated, and everything anchored is linked by the anchors' scale.
    """
    raters = ratings.raters
    anchored = np.array([*anchors.severity, *(raters + examinee for examinee in anchors.ability)], dtype=np.int64)
    ends = np.r_[ratings.rater, anchored[1:]], np.r_[raters + ratings.examinee, anchored[:-1]]
    component = _components(*ends)
    group = np.argsort(np.argsort(-np.bincount(component[ratings.rater]), kind="stable"))[component] + 1
    return group[:raters], group[raters:]


def items_are_linked(ratings: Ratings, anchors: Anchors, by: Indices) -> bool:
    """Whether shared examinees or raters (`by` gives each rating's) chain all the tasks and criteria together."""
    items = len(ratings.scales)
    anchored = np.array([*anchors.difficulty], dtype=np.int64)
    component = _components(np.r_[ratings.item, anchored[1:]], np.r_[items + by, anchored[:-1]])
    return bool((component[:items] == component[0]).all())


def _components(starts: Indices, ends: Indices) -> Indices:
    nodes = int(max(starts.max(), ends.max())) + 1
    links = coo_array((np.ones(len(starts)), (starts, ends)), shape=(nodes, nodes))
    return np.asarray(connected_components(links, directed=False)[1])
