# Vectors as the encoder gives them.
_target_: tadl.transforms.Identity
