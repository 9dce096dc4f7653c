# Toxic comments.
defaults: [_mteb, _self_]
name: toxic_conversations
family: toxicity
hub: mteb/toxic_conversations_50k
revision: "edfaf9da55d3dd50d43143d90c1ac476895ae6de"
normal: [0, 0]
anomalous: [1, 1]
