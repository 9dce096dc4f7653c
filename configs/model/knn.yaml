# Distance to the nearest normal texts.
_target_: tadl.models.knn.KNN
k: 5
method: largest    # or mean
metric: euclidean  # or cosine
exact: false       # true: search every row, even in a bank of over 50,000
