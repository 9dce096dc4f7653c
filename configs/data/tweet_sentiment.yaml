# Positive tweets against negative ones.
defaults: [_mteb, _self_]
name: tweet_sentiment
family: sentiment
hub: mteb/tweet_sentiment_extraction
cap: 10000
normal: [2, 2]
anomalous: [0, 0]
