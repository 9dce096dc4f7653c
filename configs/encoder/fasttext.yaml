# fastText word vectors, learnt on the training text.
defaults: [_learnt, _self_]
_target_: tadl.encoders.fasttext.FastText
model: cbow  # or skipgram
epochs: 50
lr: 0.025
threads: 1   # more are faster, but give different vectors each time
