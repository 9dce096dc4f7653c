# BERT-flow.
_target_: tadl.transforms.flow.Flow
levels: 3
steps: 3
hidden: 32
epochs: 30
batch_size: 16
max_batches: 40  # an epoch; a larger set gets larger batches. null keeps batch_size, as the paper does
lr: 1.0e-3
weight_decay: 0.01
