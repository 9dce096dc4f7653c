# One Gaussian with full covariance.
_target_: tadl.models.gmm.GMM
regularisation: 1.0e-6
