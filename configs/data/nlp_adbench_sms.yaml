# Text messages, with spam as the anomaly.
defaults: [_adbench, _self_]
name: nlp_adbench_sms
files: datasets/sms_spam/*_{split}_data.jsonl
