# Zeroes the dimensions whose mean is far from the others.
_target_: tadl.transforms.zeroing.ZeroSigma
sigmas: 3.0
