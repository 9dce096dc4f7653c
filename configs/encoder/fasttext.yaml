# fastText word vectors, learnt on the training text.
defaults: [_learnt, _self_]
_target_: tadl.encoders.fasttext.FastText
model: cbow  # or skipgram
epochs: 50
lr: 0.025
noise_power: 0.75  # negatives are drawn by their counts to this power: gensim's. The official package has 0.5
threads: null      # null: all cores. 1, or trainer.deterministic=true, gives the same vectors each time
