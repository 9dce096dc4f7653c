# Your own file or folder: data=<path> selects this preset. data=- reads standard input.
source: file
path: null
text_column: null   # a column, a nested key such as a.b, or several as subject,body. null: found from the file
label_column: null  # null: every row is normal
category_column: null  # a label for each normal text, such as its queue, to learn from
time_column: null   # for tadl drift: when each text was written
day_first: null     # whether 03/04 is in April. null: found from the dates
clean: false        # english or french: the 2024 paper's cleaning
limit: null         # with labels, at most this many texts in each split
# Each of these is found from the file when null.
format: null        # csv, tsv, jsonl, parquet, xlsx, mail, log or lines. For a folder: mail, log or files
header: null        # true, false, or the header's number among the rows that are not blank
quoted: null        # false: quotes in a CSV or TSV file are only punctuation
separator: null
encoding: null
sheet: null
