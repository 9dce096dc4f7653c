# Local outlier factor.
_target_: tadl.models.lof.LOF
k: 20
exact: false  # true: search every row, even in a bank of over 50,000
