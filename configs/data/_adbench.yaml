# NLP-ADBench's own splits.
defaults: [_named, _self_]
family: nlp_adbench
hub: kendx/NLP-ADBench
classes: [normal, anomaly]
normal: [0, 0]
anomalous: [1, 1]
