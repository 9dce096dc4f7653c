# German news.
defaults: [_mteb, _self_]
name: tenkgnad
family: topic
hub: mteb/TenKGnadClassification
language: de
languages: [de]
normal: [0, 4]
anomalous: [5, 7]
local: 10kgnad
local_note: the test split of 10kGNAD stands in for its training split.
