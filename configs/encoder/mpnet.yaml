# A larger English sentence encoder.
defaults: [transformer, _self_]
source: sentence-transformers/all-mpnet-base-v2
precision: auto
