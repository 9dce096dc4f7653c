"""Learning from the batch to be screened, whose anomalies often resemble each other.

As in AdaDetect (Marandon et al. 2024), some normal texts are mixed into the batch, and the learner never knows
which they are: ranking the batch against them gives valid p-values. It fits

    odds(a text is in that pool) = c·(1 + exp(w·features + b)),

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
from tadl.neighbours import Index
from tadl.statistics import mean_and_covariance, mean_and_scale

NEIGHBOURS = 32


class Rows(NamedTuple):
    vectors: np.ndarray
    views: np.ndarray  # the one-class score, then the views behind it

    def take(self, rows: np.ndarray) -> "Rows":
        return Rows(self.vectors[rows], self.views[rows])

    @staticmethod
    def join(parts: list["Rows"]) -> "Rows":
        return Rows(*(np.concatenate(column) for column in zip(*parts, strict=True)))


class Adaptation(Component):
    def fit(self, normal: Rows, pool: Rows, blind: np.ndarray) -> np.ndarray:
        """Returns the pool's neighbourhood features, each of which leaves its own row out.

        `blind` is the pool's one-class score without the held-out texts. It alone decides which rows make their
        surroundings suspect in the end.
        """
        vectors, views = Rows.join([normal, pool])
        pooled = np.arange(len(vectors)) >= len(normal.vectors)
        self.index_ = Index().fit(vectors)
        rows = self.index_.search_own(np.arange(len(vectors)), NEIGHBOURS)[1]
        self.mean_, covariance = mean_and_covariance(vectors, ddof=0)
        self.variance_ = float(np.trace(covariance)) + 1e-12
        centred, local = vectors - self.mean_, self._local_weights(vectors, rows)
        ridge = covariance + 1.4 * self.variance_ / len(covariance) * np.eye(len(covariance))
        solver = centred @ np.linalg.inv(ridge) / len(vectors)
        leverage = (solver * centred).sum(1, keepdims=True)
        mean, scale = mean_and_scale(views[~pooled, :1])

        def surroundings(suspicion: np.ndarray) -> np.ndarray:
            self.targets_ = np.stack([pooled * suspicion, pooled - pooled.mean()], 1)
            deviations = self.targets_ - self.targets_.mean(0)
            self.slopes_ = solver.T @ deviations
            return self._around(rows, local, (centred @ self.slopes_ - leverage * deviations) / (1 - leverage))

        blind_views = views.copy()
        blind_views[pooled, 0] = blind
        suspicion, blind_suspicion = (expit(2 * ((each[:, 0] - mean) / scale - 1.5)) for each in (views, blind_views))
        for _ in range(2):  # the second round knows better which of the pool are suspect
            around = surroundings(suspicion)
            self.centre_, self.scale_ = mean_and_scale(np.hstack([views, around])[~pooled])
            self.weights_, self.bias_ = _mixture((np.hstack([views, around]) - self.centre_) / self.scale_, pooled)
            suspicion = expit(self.combine(views, around) + self.bias_)
            blind_around = surroundings(blind_suspicion)  # last, as later texts get the state that it leaves
            blind_suspicion = expit(self.combine(blind_views, blind_around) + self.bias_)
        return blind_around[pooled]

    def score(self, fresh: Rows) -> np.ndarray:
        rows = self.index_.search(fresh.vectors, NEIGHBOURS)[1]
        linear = (fresh.vectors - self.mean_) @ self.slopes_
        return self.combine(fresh.views, self._around(rows, self._local_weights(fresh.vectors, rows), linear))

    def combine(self, views: np.ndarray, around: np.ndarray) -> np.ndarray:
        return (np.hstack([views, around]) - self.centre_) / self.scale_ @ self.weights_

    def _around(self, rows: np.ndarray, local: np.ndarray, linear: np.ndarray) -> np.ndarray:
        """How suspect and how much of the pool a row's surroundings are, at three scales."""
        harmonic = 1 / np.arange(1, NEIGHBOURS + 1)
        nearby = np.sqrt(self.targets_[rows, 0] @ harmonic / harmonic.sum())
        return np.column_stack([np.einsum("nk,nkt->nt", local, self.targets_[rows]), nearby, linear])

    def _local_weights(self, vectors: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """The weights of a Gaussian-process regression on each row's neighbours."""
        weights = np.empty(rows.shape)
        for part in chunks(len(rows), 512):
            offsets = torch.from_numpy(self.index_.vectors_[rows[part]] - vectors[part, None])
            products = (offsets @ offsets.mT).double() * 1.2 / self.variance_
            squares = products.diagonal(dim1=1, dim2=2)
            kernel = (2 * products - squares[:, None] - squares[..., None]).exp() + 0.3 * torch.eye(NEIGHBOURS)
            weights[part] = torch.linalg.solve(kernel, (-squares).exp())
        return weights


def _mixture(features: np.ndarray, pooled: np.ndarray) -> tuple[np.ndarray, float]:
    prior = np.r_[0, -4, 1.5, np.zeros(features.shape[1] - 1)]  # log c, b, w
    firmness = np.r_[0, 0.2, np.full(features.shape[1], 30)]

    def objective(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        anomalous = features @ parameters[2:] + parameters[1]
        logits = parameters[0] + np.logaddexp(0, anomalous)
        errors = expit(logits) - pooled
        inner, pull = errors * expit(anomalous), firmness * (parameters - prior)
        loss = (np.logaddexp(0, logits) - pooled * logits).sum() + pull @ (parameters - prior) / 2
        return loss, np.r_[errors.sum(), inner.sum(), inner @ features] + pull

    # Anomalies are taken to be a minority of the pool, which bounds c from below.
    least = np.log(pooled.sum() / (~pooled).sum() / 2)
    bounds = [(least, None), (None, None)] + [(0, None)] * features.shape[1]
    best = minimize(objective, prior, jac=True, method="L-BFGS-B", bounds=bounds).x
    return best[2:], float(best[1])
