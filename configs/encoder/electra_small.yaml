# Off-the-shelf ELECTRA, averaged over tokens.
defaults: [transformer, _self_]
source: google/electra-small-discriminator
pooling: mean
