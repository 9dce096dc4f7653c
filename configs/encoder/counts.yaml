# Word counts, for lsa and tonmf.
defaults: [tfidf, _self_]
weighting: count
