# AG News: title and description.
defaults: [_named, _self_]
name: agnews
family: topic
hub: fancyzhx/ag_news
classes: [world, sports, business, scitech]
clean: auto
