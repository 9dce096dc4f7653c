# Positive financial news against negative.
defaults: [_mteb, _self_]
name: financial_phrasebank
family: sentiment
hub: mteb/FinancialPhrasebankClassification
revision: "44023d2ee430a3be2d2ee573801616d9e1392fbd"
normal: [2, 2]
anomalous: [0, 0]
local_note: this copy may be another agreement level than MTEB's.
