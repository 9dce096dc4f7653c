# Qwen3 Embedding 0.6B, without prompts.
defaults: [transformer, _self_]
source: Qwen/Qwen3-Embedding-0.6B
pooling: lasttoken
max_tokens: 32768
