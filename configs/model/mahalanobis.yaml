# The Mahalanobis distance to the nearest category.
_target_: tadl.models.mahalanobis.Mahalanobis
