# African news, in English.
defaults: [_mteb, _self_]
name: masakhanews
family: topic
hub: mteb/masakhanews
normal: [0, 4]
anomalous: [5, 6]
subsets: {en: eng}
