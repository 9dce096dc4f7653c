# Task-oriented intents.
defaults: [_mteb, _self_]
name: mtop_intent
family: intent
hub: mteb/MTOPIntentClassification
languages: [en, fr, de, es, hi, th]
normal: [0, 79]
anomalous: [80, 110]
