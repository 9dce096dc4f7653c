# Spanish news.
defaults: [_mteb, _self_]
name: spanish_news
family: topic
hub: mteb/SpanishNewsClassification
revision: "9f568e396857395bd803c63452b83316124d31c9"
language: es
languages: [es]
normal: [0, 6]
anomalous: [7, 9]
