# Questions by topic.
defaults: [_mteb, _self_]
name: yahoo_answers
family: topic
hub: mteb/YahooAnswersTopicsClassification
normal: [0, 5]
anomalous: [6, 8]
