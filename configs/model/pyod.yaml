# Any PyOD detector: model.name=HBOS model.options.n_bins=20
_target_: tadl.models.pyod.PyOD
name: HBOS
options: {}
