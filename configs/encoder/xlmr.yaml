# XLM-R base, which is strongly anisotropic.
defaults: [transformer, _self_]
source: FacebookAI/xlm-roberta-base
pooling: mean
max_tokens: 512
