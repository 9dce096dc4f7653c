# The energy of a classifier of the categories.
defaults: [msp, _self_]
rule: energy
