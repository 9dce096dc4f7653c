# Yelp reviews, with negative ones as the anomaly.
defaults: [_adbench, _self_]
name: nlp_adbench_yelp
files: datasets/yelp_review_polarity/*_{split}_data.jsonl
