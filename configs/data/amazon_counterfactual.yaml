# Counterfactual statements in reviews.
defaults: [_mteb, _self_]
name: amazon_counterfactual
family: sentiment
hub: mteb/amazon_counterfactual
languages: [en, de]
normal: [1, 1]
anomalous: [0, 0]
