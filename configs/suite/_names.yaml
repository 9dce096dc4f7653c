# What tables and figures call a key or a value.
names:
  model.heads: attention heads
  model.nu: ν
  contamination: share of anomalies in training
  normal_class: normal class
  transform: post-processing
  train_rows: training texts
  test_rows: test texts
  median_words: median words
  20newsgroups: 20 Newsgroups
  agnews: AG News
  rncp: RNCP
  nlp_adbench_agnews: AG News
  nlp_adbench_bbc: BBC
  nlp_adbench_n24news: N24
  nlp_adbench_email: Email
  nlp_adbench_sms: SMS
  nlp_adbench_movie: Movie
  nlp_adbench_yelp: Yelp
  en: English
  fr: French
  de: German
  hi: Hindi
  it: Italian
  pt: Portuguese
  es: Spanish
  th: Thai
