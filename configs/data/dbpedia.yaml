# Encyclopaedia entries.
defaults: [_mteb, _self_]
name: dbpedia
family: topic
hub: mteb/DBpediaClassification
revision: "da1478c37d6ac46d5ca45aaf2a156020e2e9bfea"
normal: [0, 7]
anomalous: [8, 12]
