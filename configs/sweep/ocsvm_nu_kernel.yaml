# OC-SVM's nu and kernel, on PPMI vectors of the normal class.
program: train.py
method: grid
metric:
  name: val_auroc
  goal: maximize
command:
  - ${env}
  - ${interpreter}
  - ${program}
  - ${args_no_hyphens}
parameters:
  model: {value: ocsvm}
  encoder: {value: ppmi}
  data: {value: 20newsgroups}
  normal_class: {value: comp}
  model.nu: {values: [0.05, 0.1, 0.2, 0.5]}
  model.kernel: {values: [linear, poly, rbf]}
  validation: {value: 0.2}
  seed: {values: [0, 1, 2]}
  logger: {value: wandb}
