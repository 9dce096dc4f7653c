# Deep SVDD: a network that draws normal texts to one point.
_target_: tadl.models.svdd.DeepSVDD
hidden: [256, 128]
epochs: 20
batch_size: 200
max_batches: 100  # an epoch; a larger set gets larger batches. null keeps batch_size
lr: 1.0e-4
weight_decay: 1.0e-6
