# DATE, small and quick.
_target_: tadl.models.date.DATE
_encoder_: none
tokenizer: auto          # bert for English, else wordpiece (learnt on the training text); or a hub id or folder
layers: 2
hidden: 128
dropout: 0.0
masks: 50
mask_ratio: 0.35
generator: random        # or learned, which is trained with its masked-language-model loss
replacements: frequency  # how the random generator draws: by frequency in the language at large, or uniform
rtd_weight: 1.0
rmd_weight: 0.1
window: 128
stride: 104
attention_mask: true
temperature: 2.0         # divides the RTD logits in the score, so that one sure token does not saturate it
epochs: null             # null: as many as make `steps`, from 2 to 20
steps: 700
batch_size: 32
lr: 3.0e-5
embedding_boost: 100.0   # the token embeddings' learning rate, over lr
weight_decay: 0.1
schedule: one_cycle      # or constant, with AMSGrad
