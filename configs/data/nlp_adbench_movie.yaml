# Film reviews, with negative ones as the anomaly.
defaults: [_adbench, _self_]
name: nlp_adbench_movie
files: datasets/movie_review/*_{split}_data.jsonl
