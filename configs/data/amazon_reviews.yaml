# Four-star reviews against one-star ones.
defaults: [_mteb, _self_]
name: amazon_reviews
family: sentiment
hub: mteb/AmazonReviewsClassification
revision: "6b5d328eaae8ef408dd7d775040245cf86f92e9d"
languages: [en, de, es, fr]
cap: 10000
normal: [3, 3]
anomalous: [0, 0]
