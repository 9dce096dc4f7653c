# What each format of a saved detector holds. A released format's entry never changes.
#   settings: the value that a setting has if a file lacks it. A later format lists only what it changes.
#   state, optional: the keys of the fitted state, at any depth. They check format 1, which has no checksum of its tree.
1:
  Adaptation: {state: [index_, mean_, variance_, targets_, slopes_, centre_, scale_, weights_, bias_]}
  AutoEncoder:
    settings: {hidden: [64, 32], dropout: 0.2, epochs: 10, batch_size: 32, max_batches: 180, lr: 1.0e-3,
               weight_decay: 1.0e-5}
    state: [mean_, scale_, weights]
  CVDD:
    settings: {heads: 10, attention_size: 150, orthogonality: 1.0, epochs: 5, batch_size: 64, max_batches: 40,
               lr: 3.0e-4, weight_decay: 5.0e-7}
    state: [width_, context_words_, weights]
  Counts: {state: [keys_, counts_]}
  DATE:
    settings: {tokenizer: auto, layers: 2, hidden: 128, dropout: 0.0, masks: 50, mask_ratio: 0.35, generator: random,
               replacements: frequency, rtd_weight: 1.0, rmd_weight: 0.1, window: 128, stride: 104,
               attention_mask: true, temperature: 2.0, epochs: null, steps: 700, batch_size: 32, lr: 3.0e-5,
               embedding_boost: 100.0, weight_decay: 0.1, schedule: one_cycle}
    state: [tokenizer_, weights]
  DATEEncoder: {settings: {preset: date, options: {}, corpus: normal}, state: [model_]}
  Detector:
    settings: {false_alarm_rate: 0.05, calibration: auto, seed: 0, clean: null, keep_text: true, trainer: {},
               logger: csv}
    state: [recurring_, pipeline_, reference_, screening_, suspects_]
  FastText:
    settings: {corpus: normal, pooling: mean, dimensions: 300, min_count: 3, window: null, model: cbow, epochs: 50,
               lr: 0.025, threads: 1, noise_power: 0.5}
    state: [words_, ngrams_, table_, ngram_table_, weights_]
  Flow:
    settings: {levels: 3, steps: 3, hidden: 32, epochs: 30, batch_size: 16, max_batches: 40, lr: 1.0e-3,
               weight_decay: 0.01}
    state: [width_, gain_, weights]
  Form: {state: [total_, counts_, average_]}
  Fusion:
    settings: {k: 32, wording: 0.2, form_margin: 1.75, known: 0.7, distrust: 0.1, timestamps: false}
    state: [index_, surprises_, handicaps_, likeness_, scales_, left_out_, meaning]
    optional: [wording, form, known]
  GMM: {settings: {regularisation: 1.0e-6}, state: [mean_, whitening_, constant_]}
  IForest: {settings: {trees: 100, samples: 256}, state: [roots_, features_, thresholds_, children_, depths_]}
  Identity: {state: []}
  Index:
    settings: {exact_rows: 50000, probes: 24, tile: 8192}
    state: [vectors_, families_, centres_]
    optional: [cells_]
  KNN: {settings: {k: 5, method: largest, metric: euclidean, exact: false}, state: [index_]}
  LOF: {settings: {k: 20, exact: false}, state: [index_, radii_, densities_]}
  LSA: {settings: {rank: 300}, state: [basis_]}
  LUNAR:
    settings: {variant: pyod, k: 5, validation: 0.1, noise: 0.1, max_rows: 1000, epochs: 200, lr: 1.0e-3,
               weight_decay: 0.1}
    state: [low_, spread_, index_, weights]
  Likeness: {state: [mean_, directions_]}
  NoEncoder: {state: [], optional: [width_]}
  OCSVM:
    settings: {kernel: rbf, nu: 0.5, gamma: auto, degree: 3, max_rows: 8000}
    state: [gamma_, support_, weights_, rho_]
  PCA: {settings: {variance: 0.95}, state: [mean_, rows_]}
  PPMI:
    settings: {corpus: normal, pooling: mean, dimensions: 300, min_count: 3, window: null}
    state: [words_, table_, weights_]
  Pipeline:
    settings: {clean: null}
    state: [encoder_, transform_, model_, anisotropy_, ceiling_, allowance_,
            normal_, documents, families, texts, vectors, tokens]
    optional: [before, after]
  Prompt:
    settings: {normal: null, source: google/flan-t5-base, revision: null, window: 380, precision: float32}
    state: [source_, revision_]
  PyOD: {settings: {name: HBOS, options: {}}, state: [archive]}
  Screening: {state: [adaptation_, keys_, scores_, batch_reference_, later_reference_]}
  Static:
    settings: {source: null, revision: null, dimensions: 256}
    state: [source_, revision_, tokenizer_, table_, weights_]
  TONMF: {settings: {rank: 10, alpha: 1.0, beta: 1.0, iterations: 30}, state: [topics_]}
  TfIdf: {settings: {weighting: tfidf, max_words: 8192}, state: [words_, rare_words_, idf_]}
  Transformer:
    settings: {source: null, revision: null, pooling: auto, precision: float32, max_tokens: null, window: 128,
               truncate: false}
    state: [source_, revision_, precision_, pooling_, max_tokens_]
  Variance: {state: [mean_, scale_]}
  VectorFile:
    settings: {source: facebook/fasttext-en-vectors, pooling: mean, max_words: 100000}
    state: [words_, table_, weights_]
  Wording: {state: [languages_, total_, counts_, average_]}
  ZCA: {settings: {epsilon: 1.0e-5}, state: [mean_, rows_]}
  ZeroSigma: {settings: {sigmas: 3.0}, state: [kept_]}
  ZeroTop: {settings: {count: 10}, state: [kept_]}
2:
  Allowance: {settings: {weight: 1.0}}
  Centre: {settings: {weight: 0.3}}
  DeepSVDD:
    settings: {hidden: [256, 128], epochs: 20, batch_size: 200, max_batches: 100, lr: 0.0001, weight_decay: 1.0e-06}
  Detector: {settings: {prepare: true}}
  Doubt: {settings: {weight: 1.1}}
  FATE:
    settings: {source: sentence-transformers/all-MiniLM-L6-v2, revision: null, window: 126, heads: 5, attention_size: 150,
               margin: 5.0, layers: null, epochs: 4, batch_size: 16, max_batches: 60, lr: 2.0e-05, weight_decay: 0.0}
  Form: {settings: {weight: 0.2, margin: 1.0}}
  Fusion:
    settings:
      wording: 0.4
      form_margin: 1.0
      known: 1.0
      distrust: 0.25
      verbatim: false
      uses: {meaning: {weight: 1.0}, sparsity: {weight: 0.15}, syntax: {weight: 0.15}, centre: {weight: 0.3},
             doubt: {weight: 1.1}, keywords: {weight: 1.0}, wording: {weight: "${wording}"},
             form: {weight: 0.2, margin: "${form_margin}"}, passage: {margin: 2.0},
             known: {weight: "${known}"}, allowance: {weight: 1.0}}
  Keywords: {settings: {weight: 1.0}}
  Learner: {settings: {sharpness: 2.0, trend: 0.0, words: 0.3, views: 0.0, penalty: 0.3, unit_length: true}}
  LikelihoodRatio:
    settings: {source: distilbert/distilgpt2, revision: null, window: 126, per_token: true, layers: null, epochs: 1,
               batch_size: 8, max_batches: 500, lr: 0.0001, weight_decay: 0.0}
  Likeness: {settings: {weight: 1.0}}
  Meaning: {settings: {weight: 1.0}}
  Passage: {settings: {weight: 1.0, margin: 2.0}}
  Pretrained: {settings: {weight: 0.5}}
  Softmax:
    settings: {rule: msp, inverse_penalty: 10.0, clusters: 20}
  Sparsity: {settings: {weight: 0.15}}
  Syntax: {settings: {weight: 0.15}}
  Transformer: {settings: {prompt: null}}
  Tuned:
    settings: {source: null, revision: null, pooling: mean, precision: auto, max_tokens: null, window: 128, prompt: null,
               truncate: false, with_frozen: true, clusters: 20, scale: 8.0, layers: null, epochs: 3, batch_size: 32,
               max_batches: 500, lr: 1.0e-4, weight_decay: 0.0}
  Unwrapper: {settings: {timestamps: false}}
  Wording: {settings: {weight: 0.4}}
