# The residual of word counts after a truncated SVD.
_target_: tadl.models.lsa.LSA
_encoder_: counts
rank: 300
