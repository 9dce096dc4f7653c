# Counterfactual statements in reviews.
defaults: [_mteb, _self_]
name: amazon_counterfactual
family: sentiment
hub: mteb/amazon_counterfactual
revision: "1f7e6a9d6fa6e64c53d146e428565640410c0df1"
languages: [en, de]
normal: [1, 1]
anomalous: [0, 0]
