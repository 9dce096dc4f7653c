# Multilingual E5 base, without prefixes.
defaults: [transformer, _self_]
source: intfloat/multilingual-e5-base
pooling: mean
max_tokens: 512
