# The outlier part of a non-negative factorisation of word counts.
_target_: tadl.models.tonmf.TONMF
_encoder_: counts
rank: 10
alpha: 1.0
beta: 1.0
iterations: 30
