# The [CLS] vector of ELECTRA, trained like DATE but without RMD.
defaults: [date, _self_]
options:
  rmd_weight: 0
