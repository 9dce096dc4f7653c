corpus: normal  # all: every class's training text, without labels, which is not one-class
pooling: mean   # or tfidf
dimensions: 300
min_count: 3
window: null    # null: the corpus's median text length
