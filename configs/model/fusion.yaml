# The default: meaning, wording and form together.
_target_: tadl.models.fusion.Fusion
k: 32              # neighbours in the meaning view
wording: 0.2       # the weight of the wording view
form_margin: 1.75  # how far form must stand out, in standard deviations, to count as much as meaning
known: 0.7         # the weight of likeness to known anomalies
distrust: 0.0      # share of the training texts, the oddest, whose say is reduced. Above 0, texts are held out
timestamps: false  # whether they are read. Every later log line has a new one, and would look odd
# The views, each a file in tadl/models/fusion/views/, with their settings. The first is the base of the score, and
# the others join it in this order.
uses:
  meaning: {k: "${k}"}
  wording: {weight: "${wording}"}
  form: {margin: "${form_margin}"}
  known: {weight: "${known}"}
