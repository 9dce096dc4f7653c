# Stance in Italian tweets.
defaults: [_mteb, _self_]
name: sardistance
family: sentiment
hub: MattiaSangermano/SardiStance
language: it
languages: [it]
normal: [1, 1]
anomalous: [0, 0]
