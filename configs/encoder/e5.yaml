# Multilingual E5 base, without a prefix unless encoder.prompt gives one.
defaults: [transformer, _self_]
source: intfloat/multilingual-e5-base
pooling: mean
max_tokens: 512
