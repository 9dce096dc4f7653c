# Thai restaurant reviews.
defaults: [_mteb, _self_]
name: wongnai
family: sentiment
hub: Wongnai/wongnai_reviews
revision: "cd351eb26093aa4b232a2390a0da35e7fab21655"
language: th
languages: [th]
normal: [4, 5]
anomalous: [1, 1]
text_column: review_body
label_column: star_rating
