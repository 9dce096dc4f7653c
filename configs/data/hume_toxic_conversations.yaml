# Toxic comments (HUME subset).
defaults: [_mteb, _self_]
name: hume_toxic_conversations
family: toxicity
hub: mteb/HUMEToxicConversationsClassification
revision: "4c128c30566ffc7b01c7c3a367da20f36fc08ef8"
normal: [0, 0]
anomalous: [1, 1]
