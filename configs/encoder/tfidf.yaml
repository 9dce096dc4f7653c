# Tf-idf over the commonest training words.
_target_: tadl.encoders.tfidf.TfIdf
weighting: tfidf  # or count
max_words: 8192
