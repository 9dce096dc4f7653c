# The settings of a named data set. A folder under TADL_DATA_DIR that has no preset gets these as they are.
name: null
family: null
source: hub          # or newsgroups, bundled, supplied (a file at data.path)
hub: null
revision: null       # a commit of the hub's repository. null: its latest
files: null          # a pattern for the hub's files, with {split}
subsets: null        # the hub's name for each language, where that is not its code
local: null          # the folder under TADL_DATA_DIR, if not the name; may hold {language}
local_note: null     # how that folder differs from the paper's rows
path: null
language: en
languages: [en]
text_column: text
label_column: label
category_column: null  # label: the fit is given the class of each normal text. auto: if it learns from them
classes: null        # names in the set's own order; null sorts the labels
groups: null         # classes that join several labels
normal: null         # the first and last normal class, where the paper fixes them
anomalous: null
anomalous_class: null  # its name, where all the others are normal
cleaning: english    # the 2024 paper's cleaning for this language
clean: false         # auto: for the models and encoders that the paper cleans for; or true, english, french
resplit: false       # split the training rows anew, as is always done where there are not two splits
test_size: 0.2
split_seed: 42
stratify: false
deduplicate: false   # first drop texts of under three words, and copies
cap: null            # rows a split, shared equally by the classes
limit: null          # at most this many texts in each split
paper_settings: {}   # for a model's preset, the settings that its paper used on this set
