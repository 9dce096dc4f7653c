# N24News, with food as the anomaly.
defaults: [_adbench, _self_]
name: nlp_adbench_n24news
files: datasets/N24News/*_{split}_data.jsonl
