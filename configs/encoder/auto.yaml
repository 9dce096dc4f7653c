# minilm or multilingual, by the language of the training text.
defaults: [transformer, _self_]
precision: auto
