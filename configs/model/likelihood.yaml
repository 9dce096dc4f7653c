# The likelihood ratio of a language model before and after fine-tuning on the normal texts.
_target_: tadl.models.likelihood.LikelihoodRatio
_encoder_: none
source: distilbert/distilgpt2
revision: null
window: 126       # tokens a passage
per_token: true   # false: the whole text's ratio, as in the paper
layers: null      # the last ones that are trained. null: all
epochs: 1
batch_size: 8
max_batches: 500  # an epoch. null: all
lr: 1.0e-4
weight_decay: 0.0
