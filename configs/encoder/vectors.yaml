# Pretrained word vectors: a .vec, GloVe or fastText .bin file, or a fastText set on the hub.
_target_: tadl.encoders.vector_file.VectorFile
source: facebook/fasttext-en-vectors
pooling: mean      # or tfidf
max_words: 100000  # kept from the top of the file, beside the training text's own words
