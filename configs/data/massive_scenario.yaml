# Voice-assistant scenarios.
defaults: [_mteb, _self_]
name: massive_scenario
family: intent
hub: mteb/massive_scenario
revision: "380a57d5ddfb28f2d860450e99221b22d8111627"
languages: [en, fr, de, es, it, pt, hi, th]
normal: [0, 9]
anomalous: [10, 17]
local: massive_{language}
label_column: scenario
deduplicate: true
