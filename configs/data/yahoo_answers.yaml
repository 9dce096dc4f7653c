# Questions by topic.
defaults: [_mteb, _self_]
name: yahoo_answers
family: topic
hub: mteb/YahooAnswersTopicsClassification
revision: "900312fb5123b383a5c974c15fc1fbb9c3cd22af"
normal: [0, 5]
anomalous: [6, 8]
