# Patents by field.
defaults: [_mteb, _self_]
name: patent
family: topic
hub: mteb/PatentClassification
revision: "6bd77eb030ab3bfbf1e6f7a2b069979daf167311"
cap: 10000
normal: [0, 4]
anomalous: [5, 7]
