# Multilingual HateCheck. As in the paper, class 0 is normal, and that is the hateful one.
defaults: [_mteb, _self_]
name: multi_hate
family: toxicity
hub: mteb/multi_hate
languages: [en, fr, de, es, it, pt, hi]
normal: [0, 0]
anomalous: [1, 1]
subsets: {en: eng, fr: fra, de: deu, es: spa, it: ita, pt: por, hi: hin}
local: hatecheck_{language}
local_note: all of HateCheck stands in for the paper's 1,000 rows.
