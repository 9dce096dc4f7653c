# Positive tweets against negative ones.
defaults: [_mteb, _self_]
name: tweet_sentiment
family: sentiment
hub: mteb/tweet_sentiment_extraction
revision: "d604517c81ca91fe16a244d1248fc021f9ecee7a"
cap: 10000
normal: [2, 2]
anomalous: [0, 0]
