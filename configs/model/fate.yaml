# FATE: a sentence encoder that is fine-tuned against a few known anomalies.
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
max_batches: 60    # an epoch. null: all
lr: 2.0e-5         # its authors take about 5,000 steps at 1.0e-6, and these 240 go as far
weight_decay: 0.0
