# Any transformer: encoder=<hub id or folder> selects this preset and sets its source.
_target_: tadl.encoders.transformer.Transformer
source: null        # null: minilm for English training text, else multilingual
revision: null      # null: the hub's latest, which the detector then records
pooling: auto       # as the model declares it, else mean; or mean, cls, lasttoken, max
precision: float32  # auto: the fastest here, but float32 before a transform; or bfloat16, float16, int8
max_tokens: null    # null: the model's own limit, or 512 if it declares none
window: 128         # tokens a passage, for texts over max_tokens
prompt: null        # put before each text, such as "query: " for E5. null: the model's declared default, if any
truncate: false     # true: read only the first max_tokens
