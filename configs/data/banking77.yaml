# Banking intents.
defaults: [_mteb, _self_]
name: banking77
family: intent
hub: mteb/banking77
normal: [0, 39]
anomalous: [40, 76]
deduplicate: true
