# The 2026 paper: encoder by transform by detector, on four task families in eight languages.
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
tables:
  - title: Encoders and detectors by family
    where: {grid: [mteb, default], transform: [none, zca]}
    rows: [encoder, family, transform]
    columns: method
    published_columns: &detectors [knn, lof, lunar, gmm, ae, iforest, ocsvm]
    published:
      xlmr intent none: [69.3, 68.8, 73.9, 69.8, 63.5, 52.5, 50.0]
      xlmr intent zca: [73.2, 76.0, 74.2, 71.3, 68.6, 64.8, 65.4]
      xlmr sentiment none: [52.2, 55.9, 54.4, 55.4, 52.8, 50.6, 49.7]
      xlmr sentiment zca: [54.7, 55.9, 55.4, 56.3, 54.7, 54.6, 54.2]
      xlmr topic none: [68.5, 71.3, 75.3, 71.8, 70.9, 52.5, 51.0]
      xlmr topic zca: [70.6, 71.4, 75.8, 73.3, 73.2, 68.8, 66.5]
      xlmr toxicity none: [60.5, 56.6, 73.7, 78.5, 55.0, 51.8, 53.0]
      xlmr toxicity zca: [69.7, 70.1, 75.7, 81.1, 68.3, 65.5, 69.3]
      e5 intent none: [85.8, 84.6, 86.3, 82.9, 81.6, 66.3, 67.6]
      e5 intent zca: [82.8, 82.6, 83.1, 82.9, 82.8, 81.4, 82.7]
      e5 sentiment none: [70.0, 67.4, 69.4, 65.3, 69.9, 62.9, 66.5]
      e5 sentiment zca: [65.6, 65.8, 65.6, 65.3, 65.4, 62.8, 65.4]
      e5 topic none: [79.7, 79.8, 80.5, 79.7, 74.6, 57.8, 62.3]
      e5 topic zca: [80.1, 80.7, 80.1, 78.8, 79.4, 74.6, 79.4]
      e5 toxicity none: [78.9, 72.9, 83.7, 87.8, 73.8, 62.3, 66.6]
      e5 toxicity zca: [87.8, 87.9, 87.9, 87.6, 87.7, 86.2, 87.7]
      qwen3 intent none: [73.5, 73.6, 77.1, 75.5, 65.3, 54.2, 53.0]
      qwen3 intent zca: [75.4, 77.4, 76.0, 75.5, 74.2, 73.5, 73.9]
      qwen3 sentiment none: [52.3, 56.0, 53.3, 55.2, 52.3, 50.4, 51.8]
      qwen3 sentiment zca: [55.1, 55.3, 55.2, 55.4, 54.9, 55.1, 55.1]
      qwen3 topic none: [75.2, 74.2, 77.3, 72.6, 72.7, 60.3, 57.7]
      qwen3 topic zca: [73.9, 73.8, 74.6, 69.7, 73.6, 72.6, 73.4]
      qwen3 toxicity none: [64.2, 58.6, 74.3, 83.3, 57.2, 54.3, 52.2]
      qwen3 toxicity zca: [82.1, 82.6, 82.3, 83.1, 82.2, 81.8, 82.1]
      qwen3_embedding intent none: [83.8, 81.5, 84.2, 82.8, 79.1, 62.9, 64.6]
      qwen3_embedding intent zca: [82.8, 82.7, 82.8, 82.9, 82.7, 81.4, 82.6]
      qwen3_embedding sentiment none: [64.1, 61.0, 63.2, 61.9, 62.6, 56.6, 61.3]
      qwen3_embedding sentiment zca: [62.4, 62.7, 62.3, 62.3, 62.2, 62.0, 62.2]
      qwen3_embedding topic none: [83.1, 82.9, 83.2, 79.4, 76.6, 57.2, 62.4]
      qwen3_embedding topic zca: [80.5, 81.0, 80.5, 77.5, 80.4, 75.8, 80.4]
      qwen3_embedding toxicity none: [74.4, 69.8, 75.9, 85.9, 68.4, 62.0, 65.8]
      qwen3_embedding toxicity zca: [86.1, 86.1, 86.1, 86.1, 86.0, 84.8, 86.0]
      llama intent none: [74.9, 72.3, 77.7, 77.9, 66.1, 54.6, 53.3]
      llama intent zca: [77.1, 78.5, 77.2, 78.3, 76.6, 75.9, 76.6]
      llama sentiment none: [53.2, 57.2, 54.5, 56.6, 53.5, 50.2, 50.1]
      llama sentiment zca: [56.5, 56.9, 56.6, 56.6, 56.4, 56.3, 56.4]
      llama topic none: [77.5, 75.2, 78.8, 75.8, 72.8, 59.5, 57.8]
      llama topic zca: [76.9, 77.5, 77.2, 76.2, 76.6, 75.5, 76.5]
      llama toxicity none: [68.0, 62.9, 77.9, 85.4, 62.1, 55.7, 55.3]
      llama toxicity zca: [85.0, 85.2, 85.1, 85.3, 85.0, 84.1, 85.0]
  - title: Intent by language
    specific: true
    where: {grid: [mteb, default], family: intent, encoder: [xlmr, e5, auto], transform: [none, zca]}
    rows: [encoder, language, transform]
    columns: method
    published_columns: *detectors
    published:
      xlmr en none: [69.6, 70.5, 75.0, 69.6, 64.5, 53.9, 51.3]
      xlmr en zca: [72.9, 75.5, 74.1, 70.7, 69.2, 65.2, 65.6]
      xlmr fr none: [66.0, 67.3, 71.7, 66.0, 62.3, 51.5, 48.7]
      xlmr fr zca: [69.7, 71.5, 71.7, 67.4, 65.3, 61.7, 62.1]
      xlmr de none: [71.2, 68.9, 75.7, 69.2, 64.0, 53.8, 52.3]
      xlmr de zca: [73.8, 75.7, 74.8, 70.0, 68.6, 64.9, 65.3]
      xlmr hi none: [68.9, 70.5, 72.1, 69.9, 63.1, 51.5, 50.2]
      xlmr hi zca: [73.2, 78.5, 73.8, 72.9, 68.6, 64.8, 64.9]
      xlmr it none: [71.6, 70.3, 75.5, 73.0, 64.1, 54.1, 50.7]
      xlmr it zca: [77.0, 79.2, 77.0, 74.2, 70.8, 66.8, 68.0]
      xlmr pt none: [71.2, 66.9, 74.9, 72.6, 64.6, 52.4, 46.9]
      xlmr pt zca: [75.5, 76.9, 76.2, 73.8, 70.6, 65.9, 67.5]
      xlmr es none: [67.6, 66.2, 72.3, 68.5, 61.5, 51.3, 48.6]
      xlmr es zca: [71.4, 75.0, 71.7, 69.7, 67.0, 63.4, 64.1]
      xlmr th none: [68.1, 70.0, 73.8, 69.8, 64.4, 51.5, 50.9]
      xlmr th zca: [72.3, 75.4, 74.0, 71.3, 68.9, 66.0, 65.6]
      e5 en none: [88.0, 87.9, 88.9, 83.6, 83.1, 65.6, 68.7]
      e5 en zca: [83.2, 83.0, 83.6, 83.7, 83.5, 81.8, 83.4]
      e5 it none: [89.0, 84.8, 89.5, 86.4, 84.1, 70.1, 68.9]
      e5 it zca: [86.7, 87.1, 86.9, 86.5, 86.3, 86.0, 86.2]
      e5 pt none: [86.9, 83.1, 87.3, 84.4, 82.5, 66.1, 66.8]
      e5 pt zca: [84.3, 84.2, 84.5, 84.4, 84.4, 83.5, 84.4]
  - title: Post-processing
    where: {grid: mteb}
    rows: [encoder]
    columns: transform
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
  - title: Anisotropy of the encoders
    where: {grid: mteb, transform: zca}
    rows: [encoder]
    columns: language
    metric: anisotropy_before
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
    scale: 1
    digits: 3
    caption: The mean cosine of pairs of training texts.
  - {title: Data set sizes, specific: true, rows: [data, language], statistics: [train_rows, test_rows, median_words], caption: Rows after the paper's split.}
  - {title: Detector ranks on raw vectors, where: {grid: mteb, transform: none}, rows: [method], columns: [encoder], rank_test: true}
  - {title: Detector ranks after ZCA, where: {grid: mteb, transform: zca}, rows: [method], columns: [encoder], rank_test: true}
figures:
  - {name: encoder_ranks, title: Mean encoder rank with LUNAR, kind: bar, where: {grid: mteb, transform: none, method: lunar}, x: language, hue: encoder, rank: true, label: mean rank (1 is best)}
  - {name: families, title: The detectors on raw vectors, kind: box, where: {grid: mteb, transform: none}, x: family, hue: encoder, over: method}
  - {name: whitening_gain, title: The detectors' gain from ZCA, kind: box, where: &pair {grid: mteb, transform: [none, zca]}, gain: true, x: family, hue: encoder, over: method, label: AUROC gain (points)}
  - {name: radar, title: "Detectors by family, raw and whitened", kind: radar, where: *pair, x: method, hue: encoder, panel: [transform, family]}
  - {name: gain_map, title: Gain from ZCA by encoder and detector, kind: heat, where: *pair, gain: true, x: method, hue: encoder, label: AUROC gain (points)}
  - {name: languages, title: The detectors by language, kind: box, where: *pair, x: language, hue: encoder, panel: transform, over: method}
  - {name: post_processing, title: The detectors by post-processing, kind: box, where: {grid: mteb}, x: transform, hue: encoder, over: method}
