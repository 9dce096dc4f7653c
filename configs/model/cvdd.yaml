# CVDD on the token vectors of a frozen sentence encoder.
_target_: tadl.models.cvdd.CVDD
heads: 3
attention_size: 150
orthogonality: 1.0
epochs: 5
batch_size: 64
lr: 1.0e-2
weight_decay: 5.0e-7
