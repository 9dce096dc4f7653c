# AG News: title and description.
defaults: [_named, _self_]
name: agnews
family: topic
hub: fancyzhx/ag_news
revision: "eb185aade064a813bc0b7f42de02595523103ca4"
classes: [world, sports, business, scitech]
clean: auto
