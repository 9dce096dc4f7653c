# Portuguese hate speech.
defaults: [_mteb, _self_]
name: hate_speech_portuguese
family: toxicity
hub: mteb/HateSpeechPortugueseClassification
revision: "46a9ecdbad49534ea2bd771edde6423e15a2364d"
language: pt
languages: [pt]
normal: [0, 0]
anomalous: [1, 1]
