# AG News, with world news as the anomaly.
defaults: [_adbench, _self_]
name: nlp_adbench_agnews
files: datasets/agnews/*_{split}_data.jsonl
