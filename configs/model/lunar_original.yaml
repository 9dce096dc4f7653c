# LUNAR as its authors released it.
defaults: [lunar, _self_]
variant: original
k: 100
validation: 0.15
