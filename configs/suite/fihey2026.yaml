# The 2026 paper: encoder by transform by detector, on four task families in eight languages.
defaults: [_names, _fihey2026_published, _self_]
description: >-
  Fihey et al. (2026), with the exact form of each detector. Data sets are averaged within a language and
  family, then languages. The encoder auto is tadl's default, with its default model, fusion.
base:
  prepare: false
  calibration: 0
grids:
  - &mteb
    grid: mteb
    data: &tasks
      [banking77, massive_intent, massive_scenario, mtop_domain, mtop_intent, amazon_counterfactual,
       amazon_reviews, financial_phrasebank, hindi_sentiment, movie_review_french, sardistance,
       spanish_sentiment, tweet_sentiment, wisesight, wongnai, yelp_review_full, arxiv, dbpedia,
       masakhanews, patent, spanish_news, tenkgnad, yahoo_answers, hate_speech_portuguese,
       hume_toxic_conversations, multi_hate, toxic_conversations]
    data.language: each
    encoder: [xlmr, e5, qwen3, qwen3_embedding, llama]
    encoder.truncate: true
    post:
      none: {transform: none}
      zca: {transform: zca}
      flow: {transform: flow, transform.max_batches: null}
      pca: {transform: pca}
      soft_zca: {transform: soft_zca}
      zero_sigma: {transform: zero_sigma}
      zero_top: {transform: zero_top}
      variance: {transform: variance}
    method:
      knn: {model: knn, model.exact: true}
      lof: {model: lof, model.exact: true}
      lunar: &lunar {model: lunar, model.max_rows: null}
      gmm: {model: gmm}
      ae: {model: ae, model.max_batches: null}
      iforest: {model: iforest}
      ocsvm: {model: ocsvm, model.max_rows: null}
  - {grid: default, data: *tasks, data.language: each, encoder: auto, method: fusion, model: fusion}
  - grid: adbench
    specific: true  # to these data sets, so it is left out when the suite runs on other data
    data: &adbench
      [nlp_adbench_agnews, nlp_adbench_bbc, nlp_adbench_n24news, nlp_adbench_email, nlp_adbench_sms, nlp_adbench_movie, nlp_adbench_yelp]
    encoder: [xlmr, e5, qwen3, qwen3_embedding, llama]
    encoder.truncate: true
    method: {lunar: *lunar}
  - {grid: adbench, specific: true, data: *adbench, encoder: auto, method: fusion, model: fusion}
names:
  {xlmr: XLM-R, e5: E5, qwen3: Qwen3, qwen3_embedding: Qwen3-E, llama: Llama, auto: MiniLM,
   knn: KNN, lof: LOF, lunar: LUNAR, gmm: GMM, ae: AE, iforest: IF, ocsvm: OC-SVM,
   zca: ZCA, pca: PCA, soft_zca: soft ZCA, zero_sigma: 3σ zeroed, zero_top: top 10 zeroed}
tables:
  - &by_family
    title: "Encoders and detectors by family (post-processing: {transform})"
    each: [transform]
    where: {grid: [mteb, default]}
    rows: [encoder, family]
    columns: method
    best: row
    published_columns: [knn, lof, lunar, gmm, ae, iforest, ocsvm]
    published: by_transform
  - <<: *by_family
    title: "{language} (post-processing: {transform})"
    specific: true
    each: [language, transform]
    where: {grid: [mteb, default], transform: [none, zca]}
    published: by_language
  - title: Post-processing
    where: {grid: mteb}
    rows: [encoder]
    columns: transform
    best: row
    caption: AUROC (%), averaged over detectors and families.
    published_columns: [none, zca, flow, pca, soft_zca, zero_sigma, zero_top, variance]
    published:
      xlmr: [61.0, 67.1, 64.6, 59.4, 60.5, 60.5, 60.6, 61.8]
      e5: [73.8, 78.6, 72.9, 70.8, 75.2, 73.9, 73.9, 74.4]
      qwen3: [63.5, 71.4, 67.4, 61.8, 63.8, 63.0, 63.0, 63.7]
      qwen3_embedding: [71.3, 77.5, 70.4, 71.8, 74.3, 71.1, 71.2, 71.7]
      llama: [64.9, 73.8, 69.4, 62.3, 66.0, 64.1, 64.1, 65.3]
  - title: NLP-ADBench
    where: {grid: adbench}
    rows: [encoder, method]
    columns: data
    intervals: true
    published_columns: *adbench
    published:
      xlmr lunar: [82.9, 95.1, 85.3, 90.2, 68.9, 50.5, 49.1]
      e5 lunar: [90.0, 97.5, 73.4, 94.0, 92.4, 71.5, 76.1]
      qwen3 lunar: [83.3, 97.0, 88.4, 95.2, 69.5, 52.3, 56.2]
      qwen3_embedding lunar: [86.4, 95.3, 83.8, 97.0, 69.7, 78.8, 63.4]
      llama lunar: [92.4, 97.5, 85.9, 97.4, 89.2, 56.9, 60.3]
      NLPAD: [92.3, 97.3, 83.2, 97.0, 94.0, 73.7, 94.5]
      AD-LLM: [93.3, 95.7, 82.1, null, 88.0, 93.5, null]
    quoted: [NLPAD, AD-LLM]
    caption: AUROC (%). NLPAD is the benchmark's best detector on each set, and AD-LLM a prompted large model.
  - title: Anisotropy of the encoders
    where: {grid: mteb, transform: zca}
    rows: [encoder]
    columns: language
    metric: anisotropy_before
    best: null
    scale: 1
    digits: 3
    caption: The mean cosine of pairs of training texts.
    published_columns: [en, fr, de, hi, it, pt, es, th]
    published:
      xlmr: [0.99, 0.99, 0.99, 0.99, 0.99, 0.99, 0.99, 0.99]
      e5: [0.80, 0.82, 0.82, 0.80, 0.83, 0.82, 0.81, 0.80]
      qwen3: [0.83, 0.85, 0.89, 0.92, 0.88, 0.82, 0.84, 0.92]
      qwen3_embedding: [0.36, 0.44, 0.34, 0.35, 0.43, 0.39, 0.36, 0.34]
      llama: [0.84, 0.86, 0.86, 0.89, 0.88, 0.84, 0.83, 0.83]
  - title: Anisotropy after each transform
    where: {grid: mteb}
    rows: [encoder]
    columns: transform
    metric: anisotropy_after
    best: null
    scale: 1
    digits: 4
    published_columns: [zca, soft_zca, pca, flow, zero_top, zero_sigma]
    published: anisotropy_after
    caption: The mean cosine of pairs of training texts.
  - {title: Data set sizes, specific: true, rows: [data, language], statistics: [train_rows, test_rows, median_words], caption: Rows after the paper's split.}
  - {title: Detector ranks on raw vectors, where: {grid: mteb, transform: none}, rows: [method], columns: [encoder], rank_test: true}
  - {title: Detector ranks after ZCA, where: {grid: mteb, transform: zca}, rows: [method], columns: [encoder], rank_test: true}
  - {title: The default against the best detector on XLM-R, where: {grid: [mteb, default], transform: none, encoder: [auto, xlmr]}, rows: [method], paired_test: [fusion]}
figures:
  - {name: encoder_ranks, title: Mean encoder rank with LUNAR, kind: bar, where: {grid: mteb, transform: none, method: lunar}, x: language, hue: encoder, rank: true, label: mean rank (1 is best)}
  - {name: families, title: The detectors on raw vectors, kind: box, where: {grid: mteb, transform: none}, x: family, hue: encoder, over: method}
  - {name: whitening_gain, title: The detectors' gain from ZCA, kind: box, where: &pair {grid: mteb, transform: [none, zca]}, gain: true, x: family, hue: encoder, over: method, label: AUROC gain (points)}
  - {name: radar, title: "Detectors by family, raw and whitened", kind: radar, where: *pair, x: method, hue: encoder, panel: [transform, family]}
  - {name: gain_map, title: Gain from ZCA by encoder and detector, kind: heat, where: *pair, gain: true, x: method, hue: encoder, label: AUROC gain (points)}
  - {name: languages, title: The detectors by language in each family, kind: box, where: {grid: mteb, transform: none}, x: language, hue: encoder, panel: family, over: method}
  - {name: post_processing, title: The detectors by post-processing for each encoder, kind: box, where: {grid: mteb}, x: transform, panel: encoder, over: method}
  - {name: ranks, title: Detector ranks on raw vectors, kind: ranks, where: {grid: mteb, transform: none}, x: method, columns: [encoder]}
