# Thai social media.
defaults: [_mteb, _self_]
name: wisesight
family: sentiment
hub: mteb/WisesightSentimentClassification
language: th
languages: [th]
normal: [0, 0]
anomalous: [2, 2]
