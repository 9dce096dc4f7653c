# The 2026 paper's protocol for MTEB tasks: raw text, and the training rows split anew, 80/20.
defaults: [_named, _self_]
resplit: true
