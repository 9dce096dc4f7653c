# ZCA whitening.
_target_: tadl.transforms.whitening.ZCA
epsilon: 1.0e-5
