# minilm or multilingual, fine-tuned on the categories, or on clusters where there are none.
defaults: [auto, _self_]
_target_: tadl.encoders.tuned.Tuned
pooling: mean
with_frozen: true  # a text's vector from before the tuning stands beside its new one
clusters: 20
scale: 8.0         # of the cosines in the softmax
layers: null       # the last ones that are trained. null: all
epochs: 3
batch_size: 32
max_batches: 500   # an epoch, which bounds the time. null: all
lr: 1.0e-4
weight_decay: 0.0
