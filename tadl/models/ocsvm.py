"""One-class SVM (Schölkopf et al. 2001). Score: ρ - Σ αᵢ K(xᵢ, x).

libsvm solves it. The kernel comes from matrix products, which are far faster than libsvm's own loops.
"""

from typing import Annotated, Literal

import numpy as np
import torch
from pydantic import Field
from sklearn.svm import OneClassSVM

from tadl.batch import Batch, chunks, sample_rows
from tadl.component import Context, Count, Positive
from tadl.models import Model

MOST_PRECOMPUTED = 20_000  # rows; a kernel matrix of this size takes 3 GB
KERNEL_ROWS = 1024  # that are compared with all the others at once


class OCSVM(Model):
    """A one-class SVM.

    kernel, nu, degree: as in scikit-learn.
    gamma: a number, or a rule: "width" is 1/d, "scale" 1/(d·variance), and "diameter" 1/(largest distance)².
        "auto" takes the rule of the paper that the encoder comes from.
    max_rows: a larger training set is sampled; None fits on all of it.
    """

    kernel: Literal["rbf", "linear", "poly"]
    nu: Annotated[float, Field(gt=0, lt=1)]
    gamma: Literal["auto", "width", "scale", "diameter"] | Positive
    degree: Count
    max_rows: Count | None

    def fit(self, batch: Batch, context: Context) -> None:
        points = batch.vectors[sample_rows(len(batch), self.max_rows, context.seed)].astype(np.float64)
        self.gamma_ = self._gamma(points, context)
        if len(points) <= MOST_PRECOMPUTED:
            svm = OneClassSVM(kernel="precomputed", nu=self.nu).fit(self._kernel(points, points))
        else:
            svm = OneClassSVM(kernel=self.kernel, nu=self.nu, gamma=self.gamma_, degree=self.degree).fit(points)
        self.support_, self.weights_ = points[svm.support_].astype(np.float32), svm.dual_coef_[0]
        self.rho_ = float(-svm.intercept_[0])
        if self.kernel == "linear":  # the support vectors add up to one
            self.support_, self.weights_ = (self.weights_ @ points[svm.support_])[None], np.ones(1)

    def score(self, batch: Batch) -> np.ndarray:
        sums = [
            self._kernel(batch.vectors[part], self.support_) @ self.weights_ for part in chunks(len(batch), KERNEL_ROWS)
        ]
        return self.rho_ - np.concatenate(sums)

    def _gamma(self, points: np.ndarray, context: Context) -> float:
        rule: str | float = self.gamma
        if rule == "auto":  # each paper's own rule, for that paper's encoders
            of_2024_paper = "diameter" if self.kernel == "rbf" else "scale"
            rule = of_2024_paper if context.encoder.reads_cleaned else "width"
        if rule == "diameter":
            blocks = torch.from_numpy(points).split(KERNEL_ROWS)
            diameter = max(torch.cdist(block, torch.from_numpy(points)).max().item() for block in blocks)
            return 1 / (diameter**2 or 1)
        if rule == "scale":
            return float(1 / (points.shape[1] * points.var() or 1))
        return 1 / points.shape[1] if rule == "width" else float(rule)

    def _kernel(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        left, right = torch.from_numpy(rows).double(), torch.from_numpy(columns).double()
        products = left @ right.T
        if self.kernel == "poly":
            products.mul_(self.gamma_).pow_(self.degree)
        elif self.kernel == "rbf":
            products.mul_(2).sub_(left.square().sum(1)[:, None]).sub_(right.square().sum(1))
            products.mul_(self.gamma_).exp_()
        return products.numpy()
