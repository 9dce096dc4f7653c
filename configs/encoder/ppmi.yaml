# PPMI word vectors, learnt on the training text.
defaults: [_learnt, _self_]
_target_: tadl.encoders.ppmi.PPMI
