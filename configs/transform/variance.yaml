# Each dimension standardised.
_target_: tadl.transforms.whitening.Variance
