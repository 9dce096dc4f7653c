# CVDD on the token vectors of a frozen sentence encoder.
_target_: tadl.models.cvdd.CVDD
heads: 10
attention_size: 128  # the paper's 150 takes a CPU a fifth longer
orthogonality: 1.0
epochs: 5
batch_size: 64
max_batches: 40  # an epoch. Training is kept short: in time attention settles on tokens that every text has
lr: 3.0e-4
weight_decay: 5.0e-7
