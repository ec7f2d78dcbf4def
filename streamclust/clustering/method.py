"""The names of the clustering methods. It imports nothing heavy, so the command line can list them."""

from enum import StrEnum


class Method(StrEnum):
    AUTO = "auto"
    MEAN_SHIFT_PLDA = "mean-shift-plda"
    MEAN_SHIFT_COSINE = "mean-shift-cosine"
    MEAN_SHIFT_EUCLIDEAN = "mean-shift-euclidean"
    VQ = "vq"
    VB = "vb"
    LINKAGE = "linkage"


class MixtureMethod(StrEnum):
    """For a whole recording, from its frames."""

    VB_GMM = "vb-gmm"
    BIC_GMM = "bic-gmm"
