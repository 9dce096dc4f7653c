# Papers by field.
defaults: [_mteb, _self_]
name: arxiv
family: topic
hub: mteb/ArxivClassification
cap: 10000
normal: [0, 6]
anomalous: [7, 9]
