# Encyclopaedia entries.
defaults: [_mteb, _self_]
name: dbpedia
family: topic
hub: mteb/DBpediaClassification
normal: [0, 7]
anomalous: [8, 12]
