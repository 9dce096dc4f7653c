# The [CLS] vector of DATE, trained on the spot.
_target_: tadl.encoders.date.DATEEncoder
preset: date    # or date_paper
options: {}     # the preset's settings to change, as encoder.options.epochs=5
corpus: normal  # all: every class's training text, without labels, which is not one-class
