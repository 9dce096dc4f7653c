# Toxic comments (HUME subset).
defaults: [_mteb, _self_]
name: hume_toxic_conversations
family: toxicity
hub: mteb/HUMEToxicConversationsClassification
normal: [0, 0]
anomalous: [1, 1]
