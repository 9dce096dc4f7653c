# Zeroes the dimensions of largest mean.
_target_: tadl.transforms.zeroing.ZeroTop
count: 10
