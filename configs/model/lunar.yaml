# LUNAR in PyOD's variant, which the 2026 paper ran.
_target_: tadl.models.lunar.LUNAR
variant: pyod
k: 5
validation: 0.1
noise: 0.1
max_rows: 1000  # normal rows that train the network (all stay in the bank); null is the exact method
epochs: 200
lr: 1.0e-3
weight_decay: 0.1
