# Every method on the same five tasks, by accuracy and time.
defaults: [_names, _self_]
description: >-
  Every method on five tasks, with at most 1,000 texts a split. A method that learns from categories is given the class
  of each normal text, and one that is marked "10 known" gets ten anomalies. For true times, set TADL_CACHE_GB=0.
base:
  data.limit: 1000
grids:
  - task:
      business news: {data: agnews, normal_class: business}
      banking: {data: banking77}
      intents: {data: massive_intent}
      scenarios: {data: massive_scenario}
      out of scope: {data: clinc150}
    data.category_column: auto
    method:
      fusion tuned: {model: fusion, encoder: tuned}
      fusion: {model: fusion}
      fusion without categories: {model: fusion, data.category_column: null}
      fusion static: {model: fusion, encoder: static}
      fusion 10 known: {model: fusion, known_anomalies: 10}
      fate 10 known: {model: fate, known_anomalies: 10}
      mahalanobis tuned: {model: mahalanobis, encoder: tuned, encoder.with_frozen: false}
      msp tuned: {model: msp, encoder: tuned, encoder.with_frozen: false}
      energy tuned: {model: energy, encoder: tuned, encoder.with_frozen: false}
      mahalanobis: {model: mahalanobis}
      msp: {model: msp}
      energy: {model: energy}
      knn: {model: knn}
      knn zca: {model: knn, transform: zca}
      knn flow: {model: knn, transform: flow}
      lof: {model: lof}
      lunar: {model: lunar}
      gmm: {model: gmm}
      ae: {model: ae}
      svdd: {model: svdd}
      iforest: {model: iforest}
      ocsvm: {model: ocsvm}
      ocsvm fasttext: {model: ocsvm, model.kernel: linear, encoder: fasttext}
      ocsvm ppmi: {model: ocsvm, model.kernel: linear, encoder: ppmi}
      cvdd: {model: cvdd}
      date: {model: date}
      likelihood: {model: likelihood}
      lsa: {model: lsa}
      tonmf: {model: tonmf}
tables:
  - {title: Leaderboard, rows: [method], columns: task, leaderboard: true}
  - {title: Against the best other method, rows: [method], paired_test: [fusion tuned]}
figures:
  - {name: ranks, title: Mean rank over the tasks, kind: ranks, x: method}
