# Four-star reviews against one-star ones.
defaults: [_mteb, _self_]
name: amazon_reviews
family: sentiment
hub: mteb/AmazonReviewsClassification
languages: [en, de, es, fr]
cap: 10000
normal: [3, 3]
anomalous: [0, 0]
