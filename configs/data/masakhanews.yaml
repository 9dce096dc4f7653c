# African news, in English.
defaults: [_mteb, _self_]
name: masakhanews
family: topic
hub: mteb/masakhanews
revision: "18193f187b92da67168c655c9973a165ed9593dd"
normal: [0, 4]
anomalous: [5, 6]
subsets: {en: eng}
label_column: category
