defaults:
  - _self_
  - model: fusion
  - encoder: auto
  - transform: none
  - data: sample

normal_class: null      # names or 0-based indices; in your own file, values of data.label_column
contamination: 0.0      # share of other classes mixed into training, for experiments
validation: 0.0         # share of the labelled training rows set aside for a validation metric
anomalies: null         # a file of known bad texts
known_anomalies: null   # a number of bad texts from the labelled training rows, drawn anew for each seed
unlabelled: null        # a file with the batch to be screened

prepare: auto           # false: texts are read as they are. auto: so are those of a paper's data set
false_alarm_rate: 0.05  # share of fresh normal texts that may be flagged
calibration: auto       # share of the normal texts held out for the threshold; 0 gives scores only
seed: 0
keep_text: true         # false: the run folder holds no training text
out: null               # null: a new folder under runs/

logger: csv             # or wandb
wandb:
  project: tadl
  entity: null
  upload_text: false    # true: the table of top anomalies includes their text

launcher: local         # or ray, for the jobs of a grid, sweep or suite
ray:
  address: null         # null: a local Ray
  cpus: 1               # a job
  gpus: 0

# Arguments for Lightning's Trainer. null leaves the choice to tadl; add others as +trainer.name=value.
trainer:
  accelerator: null
  devices: null
  strategy: null
  precision: null
  max_epochs: null
  max_steps: null
  max_time: null
  limit_train_batches: null
  accumulate_grad_batches: null
  gradient_clip_val: null
  deterministic: null
  fast_dev_run: null
  log_every_n_steps: null
  enable_progress_bar: null
  enable_checkpointing: null
