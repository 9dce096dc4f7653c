# Qwen3 0.6B.
defaults: [transformer, _self_]
source: Qwen/Qwen3-0.6B
pooling: mean
max_tokens: 1024
