# Voice-assistant intents.
defaults: [_mteb, _self_]
name: massive_intent
family: intent
hub: mteb/MassiveIntentClassification
languages: [en, fr, de, es, it, pt, hi, th]
normal: [0, 39]
anomalous: [40, 59]
local: massive_{language}
