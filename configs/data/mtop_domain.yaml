# Task-oriented domains.
defaults: [_mteb, _self_]
name: mtop_domain
family: intent
hub: mteb/MTOPDomainClassification
languages: [en, fr, de, es, hi, th]
normal: [0, 6]
anomalous: [7, 9]
