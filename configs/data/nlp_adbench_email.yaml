# Mail, with spam as the anomaly.
defaults: [_adbench, _self_]
name: nlp_adbench_email
files: datasets/email_spam/*_{split}_data.jsonl
