# DATE with the paper's settings. On 20 Newsgroups it used masks=25 and mask_ratio=0.25.
defaults: [date, _self_]
layers: 4
hidden: 256
dropout: 0.5
mask_ratio: 0.5
replacements: uniform
rtd_weight: 50.0
rmd_weight: 100.0
attention_mask: false
temperature: 1.0
epochs: 20
batch_size: 16
lr: 1.0e-5
embedding_boost: 1.0
schedule: constant
