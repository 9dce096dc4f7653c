# Task-oriented domains.
defaults: [_mteb, _self_]
name: mtop_domain
family: intent
hub: mteb/MTOPDomainClassification
revision: "a76d16fae880597b9c73047b50159220a441cb54"
languages: [en, fr, de, es, hi, th]
normal: [0, 6]
anomalous: [7, 9]
