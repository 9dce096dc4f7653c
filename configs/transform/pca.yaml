# Whitening on the leading principal axes.
_target_: tadl.transforms.whitening.PCA
variance: 0.95
