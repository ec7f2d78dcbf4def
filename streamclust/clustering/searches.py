"""Where each clustering method is listed."""

from streamclust.clustering import agglomerative, mean_shift, variational, vq
from streamclust.clustering.method import Method
from streamclust.clustering.search import Search

SEARCHES: dict[Method, Search] = {
    Method.AUTO: agglomerative.search_with_one_voice,
    Method.LINKAGE: agglomerative.search,
    Method.MEAN_SHIFT_PLDA: mean_shift.search_plda,
    Method.MEAN_SHIFT_COSINE: mean_shift.search_cosine,
    Method.MEAN_SHIFT_EUCLIDEAN: mean_shift.search_euclidean,
    Method.VQ: vq.search,
    Method.VB: variational.search,
}
