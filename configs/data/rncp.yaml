# French certification titles. Give rncp.csv from abreidenstein/TextualAD as data.path.
defaults: [_named, _self_]
name: rncp
family: topic
source: supplied
language: fr
languages: [fr]
text_column: text_certifications
label_column: Categorie
classes: [environnement, defense, patrimoine, economie, recherche, nautisme, aeronautique, securite, multimedia,
  humanitaire, nucleaire, enfance, saisonnier, assistance, sport, ingenierie]
cleaning: french
clean: auto
test_size: 0.25
split_seed: 0
stratify: true
