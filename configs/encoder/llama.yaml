# Llama 3.2 1B (gated: accept its licence on the hub).
defaults: [transformer, _self_]
source: meta-llama/Llama-3.2-1B
pooling: mean
max_tokens: 512
