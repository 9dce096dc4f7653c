# Static token embeddings, distilled on first use: for logs and millions of rows.
_target_: tadl.encoders.static.Static
source: null  # the teacher. null: minilm for English training text, else multilingual
revision: null
dimensions: 256
