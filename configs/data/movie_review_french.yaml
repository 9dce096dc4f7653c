# French film reviews.
defaults: [_mteb, _self_]
name: movie_review_french
family: sentiment
hub: mteb/MovieReviewSentimentClassification
language: fr
languages: [fr]
cap: 10000
normal: [1, 1]
anomalous: [0, 0]
