# Toxic comments.
defaults: [_mteb, _self_]
name: toxic_conversations
family: toxicity
hub: mteb/toxic_conversations_50k
normal: [0, 0]
anomalous: [1, 1]
