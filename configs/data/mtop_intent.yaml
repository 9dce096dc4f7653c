# Task-oriented intents.
defaults: [_mteb, _self_]
name: mtop_intent
family: intent
hub: mteb/MTOPIntentClassification
revision: "2992d820f31312593c49a4890430aadadb0f0039"
languages: [en, fr, de, es, hi, th]
normal: [0, 79]
anomalous: [80, 110]
