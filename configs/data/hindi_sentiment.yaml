# Hindi reviews.
defaults: [_mteb, _self_]
name: hindi_sentiment
family: sentiment
hub: mteb/sentiment_analysis_hindi
language: hi
languages: [hi]
normal: [1, 1]
anomalous: [2, 2]
