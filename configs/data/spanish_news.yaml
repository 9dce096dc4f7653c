# Spanish news.
defaults: [_mteb, _self_]
name: spanish_news
family: topic
hub: mteb/SpanishNewsClassification
language: es
languages: [es]
normal: [0, 6]
anomalous: [7, 9]
