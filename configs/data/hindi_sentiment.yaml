# Hindi reviews.
defaults: [_mteb, _self_]
name: hindi_sentiment
family: sentiment
hub: mteb/sentiment_analysis_hindi
revision: "27fc099ce1c5a7295b9231e53a37648cdef6cb79"
language: hi
languages: [hi]
normal: [1, 1]
anomalous: [2, 2]
