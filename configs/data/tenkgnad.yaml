# German news.
defaults: [_mteb, _self_]
name: tenkgnad
family: topic
hub: mteb/TenKGnadClassification
revision: "ae9862bbcddc27b4bd93e2a7b463b7b5d05c6c55"
language: de
languages: [de]
normal: [0, 4]
anomalous: [5, 7]
local: 10kgnad
local_note: the test split of 10kGNAD stands in for its training split.
