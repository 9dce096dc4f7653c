# Requests to an assistant in 150 intents, against those that are out of its scope (Larson et al. 2019).
defaults: [_named, _self_]
name: clinc150
family: intent
hub: clinc/clinc_oos
subsets: {en: plus}
label_column: intent
anomalous_class: oos
category_column: auto
