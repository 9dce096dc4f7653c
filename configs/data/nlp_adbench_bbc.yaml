# BBC news, with entertainment as the anomaly.
defaults: [_adbench, _self_]
name: nlp_adbench_bbc
files: datasets/bbc/*_{split}_data.jsonl
