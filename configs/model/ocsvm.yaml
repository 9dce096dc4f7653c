# One-class SVM.
_target_: tadl.models.ocsvm.OCSVM
kernel: rbf     # or linear, poly
nu: 0.5
gamma: auto     # width: 1/d; scale: 1/(d Var); diameter: 1/(largest distance)^2; or a number.
                # auto: width as in PyOD; on the 2024 paper's encoders, diameter for rbf and scale for poly
degree: 3
max_rows: 8000  # a larger set is sampled; null fits on all
