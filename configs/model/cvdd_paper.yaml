# CVDD with static word vectors and the schedule of the 2024 paper.
defaults: [cvdd, _self_]
_encoder_: ppmi
epochs: 100
