"""Kernel densities, predictions of a whole distribution, and a cross-validated search for predictors.

>>> import numpy as np
>>> from probjoin_cli import kde
>>> x = np.linspace(0, 10, 200)
>>> y = 2 * x + np.random.default_rng(0).normal(size=200)
>>> round(kde.KernelDensity(y, x).given(5).mean)
10
>>> kde.Predictor(y, x).predict([1, 5]).mean.round().tolist()
[2.0, 10.0]
"""

from probjoin_cli.kde.bandwidths import select_bandwidths
from probjoin_cli.kde.candidates import Candidate
from probjoin_cli.kde.density import JointDensity, KernelDensity, Slice, joint_density
from probjoin_cli.kde.predictor import Prediction, Predictor
from probjoin_cli.kde.search import Estimate, Ranked, Search, search_models
from probjoin_cli.kde.smoothing import Smoothed, smooth_rates

__all__ = [
    "Candidate",
    "Estimate",
    "JointDensity",
    "KernelDensity",
    "Prediction",
    "Predictor",
    "Ranked",
    "Search",
    "Slice",
    "Smoothed",
    "joint_density",
    "search_models",
    "select_bandwidths",
    "smooth_rates",
]
