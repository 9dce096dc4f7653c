# A small English sentence encoder.
defaults: [transformer, _self_]
source: sentence-transformers/all-MiniLM-L6-v2
precision: auto
