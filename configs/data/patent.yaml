# Patents by field.
defaults: [_mteb, _self_]
name: patent
family: topic
hub: mteb/PatentClassification
cap: 10000
normal: [0, 4]
anomalous: [5, 7]
