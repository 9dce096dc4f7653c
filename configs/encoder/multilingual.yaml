# A small sentence encoder for about 50 languages.
defaults: [transformer, _self_]
source: sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2
precision: auto
