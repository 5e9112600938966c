"""Which raters can be compared at all."""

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
    nodes = raters + ratings.examinees
    _, component = connected_components(coo_array((np.ones(len(ends[0])), ends), shape=(nodes, nodes)), directed=False)
    group = np.argsort(np.argsort(-np.bincount(component[ratings.rater]), kind="stable"))[component] + 1
    return group[:raters], group[raters:]
