# CVDD's number of attention heads.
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
  model: {value: cvdd}
  data: {value: agnews}
  normal_class: {value: sports}
  model.heads: {values: [1, 2, 3, 4, 5, 6, 7, 8, 9, 10]}
  validation: {value: 0.2}
  seed: {values: [0, 1, 2]}
  logger: {value: wandb}
