# Model-written support tickets, with odd texts among the test rows.
defaults: [_named, _self_]
name: sample
source: bundled
classes: [ticket, odd]
