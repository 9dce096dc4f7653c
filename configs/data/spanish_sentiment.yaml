# Spanish reviews.
defaults: [_mteb, _self_]
name: spanish_sentiment
family: sentiment
hub: sepidmnorozy/Spanish_sentiment
language: es
languages: [es]
normal: [1, 1]
anomalous: [0, 0]
