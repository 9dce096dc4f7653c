# Stance in Italian tweets.
defaults: [_mteb, _self_]
name: sardistance
family: sentiment
hub: MattiaSangermano/SardiStance
revision: "e25d91e6f6a28ebef42212128f0d5e275b676233"
language: it
languages: [it]
normal: [1, 1]
anomalous: [0, 0]
