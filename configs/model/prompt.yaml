# Asks an instruction-tuned model "Is this text <normal>?".
_target_: tadl.models.prompt.Prompt
_encoder_: none
normal: null  # required: what normal text is, such as "a positive film review"
source: google/flan-t5-base
revision: null
window: 380   # tokens a passage
precision: float32  # or bfloat16
