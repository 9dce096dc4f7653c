# CVDD with static word vectors and the schedule of the 2024 paper.
defaults: [cvdd, _self_]
_encoder_: ppmi
attention_size: 150
epochs: 100
heads: 3
max_batches: null
lr: 1.0e-2
