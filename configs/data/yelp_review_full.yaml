# Five-star reviews against one-star ones.
defaults: [_mteb, _self_]
name: yelp_review_full
family: sentiment
hub: Yelp/yelp_review_full
revision: "c1f9ee939b7d05667af864ee1cb066393154bf85"
cap: 10000
normal: [4, 4]
anomalous: [0, 0]
local: yelp
local_note: a sample of 10,000 Yelp reviews stands in for the paper's set.
