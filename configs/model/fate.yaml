# FATE: a sentence encoder that is fine-tuned against a few known anomalies, with its authors' settings for AG News.
_target_: tadl.models.fate.FATE
_encoder_: none
source: sentence-transformers/all-MiniLM-L6-v2
revision: null
window: 126        # tokens a passage
heads: 5
attention_size: 150
margin: 5.0
layers: null       # the last ones that are trained. null: all
epochs: 4
batch_size: 16
max_batches: null  # an epoch
lr: 1.0e-6
weight_decay: 0.0
