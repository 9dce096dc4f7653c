# Spanish reviews.
defaults: [_mteb, _self_]
name: spanish_sentiment
family: sentiment
hub: sepidmnorozy/Spanish_sentiment
revision: "2a6e340e4b59b7c0a78c03a0b79ac27e1b4a2662"
language: es
languages: [es]
normal: [1, 1]
anomalous: [0, 0]
