# Portuguese hate speech.
defaults: [_mteb, _self_]
name: hate_speech_portuguese
family: toxicity
hub: mteb/HateSpeechPortugueseClassification
language: pt
languages: [pt]
normal: [0, 0]
anomalous: [1, 1]
