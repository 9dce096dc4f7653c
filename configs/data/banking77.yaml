# Banking intents.
defaults: [_mteb, _self_]
name: banking77
family: intent
hub: mteb/banking77
revision: "0fd18e25b25c072e09e0d92ab615fda904d66300"
normal: [0, 39]
anomalous: [40, 76]
deduplicate: true
