# The 2024 paper: word vectors, OC-SVM, CVDD and DATE, each class in turn normal.
defaults: [_names, _self_]
description: >-
  Breidenstein & Labeau (2024). Classes are weighted by training size. Vectors marked D are learnt on every
  class's training text, so they are not one-class; C are learnt on the normal class; FT_Large are pretrained.
base:
  prepare: false
  calibration: 0
grids:
  - &every_class
    grid: defaults
    data: [20newsgroups, agnews, rncp]
    normal_class: each
    seed: [0, 1, 2, 3, 4]
    method:
      fusion: {model: fusion}
      date: {model: date}
      cvdd: {model: cvdd}
      DATE: {model: date_paper}
      lsa: {model: lsa}
      tonmf: {model: tonmf}
      linear tf-idf: {model: ocsvm, model.kernel: linear, encoder: tfidf}
  - &vectors
    grid: vectors
    data: [20newsgroups, agnews]
    normal_class: each
    seed: [0, 1, 2, 3, 4]
    vectors:
      FT_D: &ft_d {encoder: fasttext, encoder.corpus: all}
      FT_C: {encoder: fasttext}
      FT_Large: &ft_large {encoder: vectors}
      PPMI_D: &ppmi_d {encoder: ppmi, encoder.corpus: all}
      PPMI_C: {encoder: ppmi}
    detector:
      linear: &linear {model: ocsvm, model.kernel: linear, model.nu: [0.05, 0.1, 0.2, 0.5], model.max_rows: null}
      poly: &poly {<<: *linear, model.kernel: poly}
      rbf: &rbf {<<: *linear, model.kernel: rbf, model.gamma: diameter}
      rbf scale: &scale {<<: *rbf, model.gamma: scale}
      cvdd: {model: cvdd_paper, model.heads: [1, 2, 3, 4, 5, 6, 7, 8, 9, 10]}
  - <<: *vectors
    data: rncp
    specific: true  # to this data set, so it is left out when the suite runs on other data
    vectors:
      FT_D: {encoder: fasttext, encoder.corpus: all}
      FT_C: {encoder: fasttext}
      FT_Large: &ft_french {encoder: vectors, encoder.source: facebook/fasttext-fr-vectors}
      PPMI_D: {encoder: ppmi, encoder.corpus: all}
      PPMI_C: {encoder: ppmi}
    detector:
      linear: *linear
      poly: *poly
      rbf: *rbf
      rbf scale: *scale
      cvdd: {model: cvdd_paper, model.heads: [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15]}
  # The paper's Figure 2: the five entries of its Table 4, with the heads that it found best on each data set.
  - &contamination
    <<: *every_class
    grid: contamination
    data: [20newsgroups, agnews]
    contamination: [0.0, 0.05, 0.1, 0.15, 0.2, 0.25]
    method:
      fusion: {model: fusion}
      DATE: {model: date_paper}
      linear FT_D: {<<: [*linear, *ft_d]}
      linear FT_Large: {<<: [*linear, *ft_large]}
  - <<: *contamination
    specific: true
    data: 20newsgroups
    method:
      cvdd PPMI_D: {<<: *ppmi_d, model: cvdd_paper, model.heads: 2}
      cvdd FT_Large: {<<: *ft_large, model: cvdd_paper, model.heads: 3}
  - <<: *contamination
    specific: true
    data: agnews
    method:
      cvdd FT_D: {<<: *ft_d, model: cvdd_paper, model.heads: 1}
      cvdd FT_Large: {<<: *ft_large, model: cvdd_paper, model.heads: 2}
  - <<: *contamination
    specific: true
    data: rncp
    method:
      DATE: {model: date_paper}
      linear FT_D: {<<: [*linear, *ft_d]}
      linear FT_Large: {<<: [*linear, *ft_french]}
      cvdd FT_D: {<<: *ft_d, model: cvdd_paper, model.heads: 8}
      cvdd FT_Large: {<<: *ft_french, model: cvdd_paper, model.heads: 12}
  - grid: representations
    data: [20newsgroups, agnews, rncp]
    normal_class: each
    seed: [0, 1, 2, 3, 4]
    representation:
      DATE: {encoder: date, encoder.preset: date_paper}
      ELECTRA: {encoder: electra, encoder.preset: date_paper}
      ELECTRA on all text: {encoder: electra, encoder.preset: date_paper, encoder.corpus: all}
      ELECTRA off the shelf: {encoder: electra_small, encoder.truncate: true}
    detector: {linear: *linear, poly: *poly, rbf: *rbf}
labels:
  entry:  # of the paper's Tables 4, 6 and 8 to 10. "ours" are the vectors that it learns
    OC-SVM + FT_Large: {encoder: vectors, model.kernel: linear}
    OC-SVM + ours: {encoder: [fasttext, ppmi], model.kernel: linear}
    CVDD + FT_Large: {encoder: vectors, model: cvdd_paper}
    CVDD + ours: {encoder: [fasttext, ppmi], model: cvdd_paper}
    DATE: {model: date_paper}
    fusion: {model: fusion}  # tadl's default, beside them
tables:
  - title: Whole methods
    where: {grid: defaults}
    rows: [method]
    columns: data
    caption: AUROC (%). date, cvdd and fusion are tadl's presets, the last two on MiniLM; DATE has the paper's settings.
    published_columns: [20newsgroups, agnews, rncp]
    published: {DATE: [70.9, 88.5, 59.2]}
  - title: Vectors by detector
    where: {grid: vectors}
    rows: [data, vectors]
    columns: detector
    best: row
    oracle: [model.nu, model.heads]
    published_columns: [linear, poly, rbf, cvdd]
    published:
      20newsgroups FT_D: [81.4, 76.3, 58.4, 55.8]
      20newsgroups FT_C: [69.9, 69.7, 35.6, 50.0]
      20newsgroups FT_Large: [66.0, 65.9, 66.4, 68.0]
      20newsgroups PPMI_D: [59.4, 59.1, 75.1, 70.4]
      20newsgroups PPMI_C: [74.5, 74.6, 40.6, 55.7]
      agnews FT_D: [89.8, 87.7, 72.6, 86.5]
      agnews FT_C: [79.6, 87.3, 20.8, 62.8]
      agnews FT_Large: [82.2, 82.0, 79.1, 87.2]
      agnews PPMI_D: [61.2, 60.6, 89.4, 83.9]
      agnews PPMI_C: [79.5, 79.8, 29.9, 58.7]
      rncp FT_D: [63.7, 61.5, 57.8, 58.3]
      rncp FT_C: [60.6, 60.8, 41.3, 52.2]
      rncp FT_Large: [56.2, 56.2, 55.0, 56.6]
      rncp PPMI_D: [58.4, 58.6, 57.2, 56.9]
      rncp PPMI_C: [57.4, 58.8, 49.0, 52.2]
  - &entries
    title: The best of each model
    where: {grid: [defaults, vectors]}
    rows: [entry]
    columns: data
    oracle: [vectors, model.nu, model.heads]
    published_columns: [agnews, 20newsgroups, rncp]
    published:
      OC-SVM + FT_Large: [82.2, 66.0, 56.2]
      OC-SVM + ours: [89.8, 81.4, 63.7]
      CVDD + FT_Large: [87.2, 68.0, 56.6]
      CVDD + ours: [86.5, 70.4, 58.3]
      DATE: [88.5, 70.9, 59.2]
  - <<: *entries
    title: AUPR-in
    metric: aupr_in_trapezoid
    caption: Trapezoid area (%), with normal texts positive.
    published:
      OC-SVM + FT_Large: [68.1, 34.8, 12.6]
      OC-SVM + ours: [75.7, 44.3, 14.5]
      CVDD + FT_Large: [71.6, 42.5, 12.8]
      CVDD + ours: [70.3, 45.3, 12.8]
      DATE: [73.7, 41.8, 13.1]
  - <<: *entries
    title: AUPR-out
    metric: aupr_out_trapezoid
    caption: Trapezoid area (%), with anomalies positive.
    published:
      OC-SVM + FT_Large: [90.8, 86.8, 91.7]
      OC-SVM + ours: [96.0, 94.4, 93.2]
      CVDD + FT_Large: [94.4, 86.6, 91.5]
      CVDD + ours: [94.2, 88.2, 91.8]
      DATE: [95.2, 89.8, 92.6]
  - <<: *entries
    title: The best of each model by class
    where: {grid: [defaults, vectors], data: [20newsgroups, agnews]}
    columns: normal_class
    published_columns: &classes [business, scitech, sports, world, comp, misc, pol, rec, rel, sci]
    published:
      OC-SVM + FT_Large: [77.8, 74.8, 92.1, 83.3, 78.9, 63.8, 58.6, 63.4, 67.2, 57.2]
      OC-SVM + ours: [85.2, 86.3, 95.7, 92.1, 87.4, 86.5, 82.7, 82.4, 83.1, 69.4]
      CVDD + FT_Large: [87.9, 83.4, 95.7, 81.8, 73.7, 74.0, 71.4, 60.5, 77.9, 58.2]
      CVDD + ours: [83.9, 80.7, 94.7, 86.5, 78.0, 65.1, 76.3, 69.1, 75.8, 55.8]
      DATE: &date_by_class [88.7, 82.6, 94.5, 88.2, 87.7, 54.8, 61.3, 66.9, 71.0, 64.5]
  - title: Whole methods by class
    where: {grid: defaults, data: [20newsgroups, agnews]}
    rows: [method]
    columns: normal_class
    published_columns: *classes
    published: {DATE: *date_by_class}
  - title: RNCP by class
    specific: true
    where: {grid: [defaults, vectors], data: rncp}
    rows: [entry]
    columns: normal_class
    oracle: [vectors, model.nu, model.heads]
    published:
      OC-SVM + ours: [52.7, 73.7, 63.1, 58.7, 65.7, 57.1, 68.7, 72.3, 71.7, 61.3, 69.4, 81.4, 76.7, 65.5, 68.1, 67.8]
      OC-SVM + FT_Large: [50.2, 51.9, 47.5, 56.6, 58.4, 50.9, 63.5, 65.4, 62.1, 51.8, 63.2, 55.5, 51.5, 41.5, 51.2, 62.7]
      CVDD + ours: [53.5, 66.2, 59.3, 53.0, 65.7, 55.7, 63.7, 72.1, 57.6, 56.8, 62.7, 67.5, 70.6, 49.7, 56.9, 62.2]
      CVDD + FT_Large: [52.8, 59.4, 55.4, 53.8, 65.1, 54.1, 62.7, 74.3, 56.0, 54.6, 61.2, 56.3, 54.8, 38.7, 48.3, 63.3]
      DATE: [55.1, 38.7, 63.5, 55.6, 66.5, 57.7, 66.4, 57.2, 60.2, 58.3, 63.1, 61.7, 44.0, 50.1, 58.2, 65.6]
  - title: Anomalies in the training set
    where: {grid: contamination}
    rows: [data, method]
    columns: contamination
    oracle: [model.nu]
    chosen_at: {contamination: 0}
    best: null
  - title: OC-SVM on learnt representations
    where: {grid: representations}
    rows: [representation, detector]
    columns: data
    oracle: [model.nu]
    caption: AUROC (%). The paper's code embedded only one test batch here, so its figures are no target.
    published_columns: [20newsgroups, agnews, rncp]
    published:
      DATE linear: [63.3, 73.1, 65.5]
      DATE poly: [63.2, 73.3, 67.7]
      DATE rbf: [63.8, 73.2, 66.7]
      ELECTRA linear: [61.4, 41.5, 59.2]
      ELECTRA poly: [61.3, 40.9, 59.3]
      ELECTRA rbf: [61.4, 40.4, 59.3]
  - title: Corpus statistics
    specific: true
    where: {grid: defaults, method: lsa}
    rows: [data, normal_class]
    statistics: [train_rows, test_rows, median_words]
    caption: After cleaning. The paper's median lengths are 44 (20 Newsgroups), 24 (AG News) and 7 (RNCP).
  - {title: Ranks over classes, where: {grid: defaults}, rows: [method], columns: [], rank_test: true}
  - {title: The default against the best other method, where: {grid: defaults}, rows: [method], paired_test: [fusion]}
figures:
  - {name: heads, title: CVDD by number of heads, kind: line, where: {grid: vectors, detector: cvdd}, x: model.heads, hue: vectors, panel: data}
  - {name: contamination, title: Anomalies in the training set, kind: line, where: {grid: contamination}, x: contamination, hue: entry, panel: data, oracle: [model.nu], chosen_at: {contamination: 0}}
  - {name: ranks, title: Ranks over classes, kind: ranks, where: {grid: defaults}, x: method}
