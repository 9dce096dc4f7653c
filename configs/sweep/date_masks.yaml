# DATE's number of masks, and the share of tokens that each replaces.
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
  model: {value: date}
  data: {value: agnews}
  normal_class: {value: business}
  model.masks: {values: [5, 25, 50, 100]}
  model.mask_ratio: {values: [0.25, 0.5]}
  validation: {value: 0.2}
  seed: {values: [0, 1, 2]}
  logger: {value: wandb}
