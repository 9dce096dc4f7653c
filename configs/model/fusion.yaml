# The default: meaning, wording and form together, with doubt between the kinds of normal text.
_target_: tadl.models.fusion.Fusion
k: 32              # neighbours in the meaning view
wording: 0.4       # the weight of the wording view
form_margin: 1.0   # how far form must stand out, in standard deviations, to count as much as the other views
known: 1.0         # the weight of likeness to known anomalies
distrust: 0.25     # share of the training texts, the oddest, whose say is reduced
timestamps: false  # whether they are read. Every later log line has a new one, and would look odd
verbatim: false    # true: letter case, sentence marks and a reference number are read too
# The views, each a file in tadl/models/fusion/views/, with their settings. They join the score in this order.
uses:
  meaning: {weight: 1.0}
  sparsity: {weight: 0.15}
  syntax: {weight: 0.15}
  centre: {weight: 0.3}
  doubt: {weight: 1.1}
  keywords: {weight: 1.0}
  wording: {weight: "${wording}"}
  form: {weight: 0.2, margin: "${form_margin}"}
  pretrained: {weight: 0.5}
  passage: {margin: 2.0}
  known: {weight: "${known}"}
  allowance: {weight: 1.0}
