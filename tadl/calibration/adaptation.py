"""Learning from the batch to be screened, whose anomalies often resemble each other.

As in AdaDetect (Marandon et al. 2024), some normal texts are mixed into the batch, and the learner never knows
which they are: ranking the batch against them gives valid p-values. The two together are the "pool". This is
positive-unlabelled learning, which fits

    odds(a text is in the pool) = c·(1 + exp(w·features + b)),

so that exp(...) is the odds of an anomaly. A prior holds w at the one-class score, where it stays unless the
batch gives evidence for more.
"""

from typing import NamedTuple

import numpy as np
import torch
from scipy.optimize import minimize
from scipy.special import expit

from tadl.batch import chunks
from tadl.component import Component
from tadl.compute.neighbours import Index
from tadl.compute.statistics import mean_and_covariance, mean_and_scale

NEIGHBOURS = 32
ROUNDS = 2  # the second knows better which of the pool are suspect
# At first, a text is as likely as not to be suspect at 1.5 standard deviations, and e² times likelier for each more.
SUSPECT_FROM, SUSPICION_SLOPE = 1.5, 2
RIDGE = 1.4  # mean variances: the linear trend must not follow single texts
KERNEL_SHARPNESS = 1.2  # over the vectors' total variance, so that the kernel falls off within one topic
KERNEL_NOISE = 0.3  # the Gaussian process's: no single neighbour is to be believed
ROWS_PER_SOLVE = 512  # each has a kernel matrix of its own
# The Gaussian prior of the mixture, as means and precisions.
PRIOR_BIAS, BIAS_PRECISION = -4, 0.2  # about 2% of the pool are anomalies, which is only a guess
PRIOR_SCORE_WEIGHT, WEIGHT_PRECISION = 1.5, 30  # the score counts and nothing else, which takes many texts to change


class Evidence(NamedTuple):
    """What the first stage knows of some documents."""

    vectors: np.ndarray
    features: np.ndarray  # the one-class score, then the views behind it

    @property
    def scores(self) -> np.ndarray:
        return self.features[:, 0]

    def take(self, rows: np.ndarray) -> "Evidence":
        return Evidence(self.vectors[rows], self.features[rows])

    @staticmethod
    def join(parts: list["Evidence"]) -> "Evidence":
        return Evidence(*(np.concatenate(column) for column in zip(*parts, strict=True)))


class Adaptation(Component):
    """Adds features of a text's surroundings to its own: how suspect they are, and how much of the pool they hold."""

    def fit(self, normal: Evidence, pool: Evidence, blind_scores: np.ndarray) -> np.ndarray:
        """Returns the features of the pool's surroundings, by leave-one-out.

        `blind_scores` are the pool's one-class scores without the held-out texts. They alone decide which texts make
        their surroundings suspect in the end.
        """
        vectors, features = Evidence.join([normal, pool])
        in_pool = np.arange(len(vectors)) >= len(normal.vectors)
        blind_features = features.copy()
        blind_features[in_pool, 0] = blind_scores

        self.index_ = Index().fit(vectors)
        self.mean_, covariance = mean_and_covariance(vectors, ddof=0)
        self.variance_ = float(np.trace(covariance)) + 1e-12
        _, neighbours = self.index_.search_own(np.arange(len(vectors)), NEIGHBOURS)
        local_weights = self._local_weights(vectors, neighbours)
        trend = _Ridge(vectors - self.mean_, covariance, RIDGE * self.variance_ / len(covariance))

        def targets_for(suspicion: np.ndarray) -> np.ndarray:
            return np.stack([in_pool * suspicion, in_pool - in_pool.mean()], 1)

        def surroundings(targets: np.ndarray) -> np.ndarray:
            return _surroundings(targets[neighbours], local_weights, trend.left_out(targets))

        mean, scale = mean_and_scale(features[~in_pool, :1])
        suspicion, blind_suspicion = (
            expit(SUSPICION_SLOPE * ((each[:, 0] - mean) / scale - SUSPECT_FROM)) for each in (features, blind_features)
        )
        for _ in range(ROUNDS):
            around = surroundings(targets_for(suspicion))
            self._fit_weights(np.hstack([features, around]), in_pool)
            suspicion = expit(self.combine(features, around) + self.bias_)
            blind_targets = targets_for(blind_suspicion)
            blind_around = surroundings(blind_targets)
            blind_suspicion = expit(self.combine(blind_features, blind_around) + self.bias_)
        self.targets_, self.slopes_ = blind_targets, trend.slopes(blind_targets)
        return blind_around[in_pool]

    def score(self, fresh: Evidence) -> np.ndarray:
        _, neighbours = self.index_.search(fresh.vectors, NEIGHBOURS)
        local_weights = self._local_weights(fresh.vectors, neighbours)
        trend = (fresh.vectors - self.mean_) @ self.slopes_
        return self.combine(fresh.features, _surroundings(self.targets_[neighbours], local_weights, trend))

    def combine(self, features: np.ndarray, around: np.ndarray) -> np.ndarray:
        return (np.hstack([features, around]) - self.centre_) / self.scale_ @ self.weights_

    def _fit_weights(self, all_features: np.ndarray, in_pool: np.ndarray) -> None:
        self.centre_, self.scale_ = mean_and_scale(all_features[~in_pool])
        self.weights_, self.bias_ = _fit_mixture((all_features - self.centre_) / self.scale_, in_pool)

    def _local_weights(self, vectors: np.ndarray, neighbours: np.ndarray) -> np.ndarray:
        """The weights of a Gaussian-process regression on each row's neighbours (Rasmussen & Williams 2006)."""
        weights = np.empty(neighbours.shape)
        for part in chunks(len(neighbours), ROWS_PER_SOLVE):
            offsets = torch.from_numpy(self.index_.vectors_[neighbours[part]] - vectors[part, None])
            products = (offsets @ offsets.mT).double() * KERNEL_SHARPNESS / self.variance_
            squares = products.diagonal(dim1=1, dim2=2)
            among_neighbours = (2 * products - squares[:, None] - squares[..., None]).exp()
            to_the_row = (-squares).exp()
            weights[part] = torch.linalg.solve(among_neighbours + KERNEL_NOISE * torch.eye(NEIGHBOURS), to_the_row)
        return weights


class _Ridge:
    """A ridge regression on fixed, centred vectors, for any targets."""

    def __init__(self, centred: np.ndarray, covariance: np.ndarray, penalty: float) -> None:
        self.centred = centred
        self.solver = centred @ np.linalg.inv(covariance + penalty * np.eye(len(covariance))) / len(centred)
        self.leverage = (self.solver * centred).sum(1, keepdims=True)

    def slopes(self, targets: np.ndarray) -> np.ndarray:
        return self.solver.T @ (targets - targets.mean(0))

    def left_out(self, targets: np.ndarray) -> np.ndarray:
        """Leave-one-out predictions, in closed form (Allen 1974)."""
        predictions = self.centred @ self.slopes(targets)
        return (predictions - self.leverage * (targets - targets.mean(0))) / (1 - self.leverage)


def _surroundings(neighbours_targets: np.ndarray, local_weights: np.ndarray, trend: np.ndarray) -> np.ndarray:
    """The targets round each row, at three scales: locally, among all its neighbours, and along the linear trend."""
    local = np.einsum("nk,nkt->nt", local_weights, neighbours_targets)
    harmonic = 1 / np.arange(1, NEIGHBOURS + 1)
    suspects_nearby = np.sqrt(np.ascontiguousarray(neighbours_targets[..., 0]) @ harmonic / harmonic.sum())
    return np.column_stack([local, suspects_nearby, trend])


def _fit_mixture(features: np.ndarray, in_pool: np.ndarray) -> tuple[np.ndarray, float]:
    """The most probable w and b of the formula above. The parameters are log c, b and w, in that order."""
    feature_count = features.shape[1]
    prior_mean = np.r_[0, PRIOR_BIAS, PRIOR_SCORE_WEIGHT, np.zeros(feature_count - 1)]
    prior_precision = np.r_[0, BIAS_PRECISION, np.full(feature_count, WEIGHT_PRECISION)]

    def loss_and_gradient(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        log_c, bias, weights = parameters[0], parameters[1], parameters[2:]
        anomaly_logits = features @ weights + bias
        pool_logits = log_c + np.logaddexp(0, anomaly_logits)
        cross_entropy = (np.logaddexp(0, pool_logits) - in_pool * pool_logits).sum()
        pool_errors = expit(pool_logits) - in_pool
        anomaly_errors = pool_errors * expit(anomaly_logits)
        pull = prior_precision * (parameters - prior_mean)
        gradient = np.r_[pool_errors.sum(), anomaly_errors.sum(), anomaly_errors @ features] + pull
        return cross_entropy + pull @ (parameters - prior_mean) / 2, gradient

    # Anomalies are taken to be a minority of the pool, which bounds c from below.
    least_log_c = np.log(in_pool.sum() / (~in_pool).sum() / 2)
    bounds = [(least_log_c, None), (None, None)] + [(0, None)] * feature_count
    best = minimize(loss_and_gradient, prior_mean, jac=True, method="L-BFGS-B", bounds=bounds).x
    return best[2:], float(best[1])
