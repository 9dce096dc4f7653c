# Thai social media.
defaults: [_mteb, _self_]
name: wisesight
family: sentiment
hub: mteb/WisesightSentimentClassification
revision: "727ea9bd253f9eedf16aebec6ac3f07791fb3db2"
language: th
languages: [th]
normal: [0, 0]
anomalous: [2, 2]
