# Isolation forest.
_target_: tadl.models.iforest.IForest
trees: 100
samples: 256
