# Papers by field.
defaults: [_mteb, _self_]
name: arxiv
family: topic
hub: mteb/ArxivClassification
revision: "5e80893bf045abefbf8cbe5d713bddc91ae158d5"
cap: 10000
normal: [0, 6]
anomalous: [7, 9]
