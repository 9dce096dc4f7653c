# The maximum softmax probability of a classifier of the categories.
_target_: tadl.models.softmax.Softmax
rule: msp
inverse_penalty: 10.0
clusters: 20  # stand in for the categories where there are none
