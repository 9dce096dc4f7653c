# An autoencoder, with PyOD's settings.
_target_: tadl.models.ae.AutoEncoder
hidden: [64, 32]
dropout: 0.2
epochs: 10
batch_size: 32
max_batches: 180  # an epoch; a larger set gets larger batches. null keeps batch_size
lr: 1.0e-3
weight_decay: 1.0e-5
