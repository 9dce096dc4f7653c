# Vectors that you bring, in place of texts.
_target_: tadl.encoders.given.NoEncoder
