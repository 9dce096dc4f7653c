# Every kind of model on three small tasks, in minutes.
defaults: [_names, _self_]
description: Every kind of model on three small tasks, at most 1,000 texts a split.
base:
  data.limit: 1000
grids:
  - task:
      tickets: {data: sample}
      business news: {data: agnews, normal_class: business}
      intents: {data: massive_intent}
    method:
      fusion: {model: fusion}
      fusion static: {model: fusion, encoder: static}
      knn: {model: knn}
      knn zca: {model: knn, transform: zca}
      knn flow: {model: knn, transform: flow}
      lof: {model: lof}
      lunar: {model: lunar}
      gmm: {model: gmm}
      ae: {model: ae}
      iforest: {model: iforest}
      ocsvm: {model: ocsvm}
      ocsvm ppmi: {model: ocsvm, model.kernel: linear, encoder: ppmi}
      pyod hbos: {model: pyod, model.name: HBOS}
      cvdd: {model: cvdd}
      date: {model: date}
      mahalanobis: {model: mahalanobis}
      msp: {model: msp}
      svdd: {model: svdd}
      lsa: {model: lsa}
      tonmf: {model: tonmf}
  - task: tickets
    specific: true  # to this data set, so it is left out when the suite runs on other data
    method: prompt
    data: sample
    model: prompt
    model.normal: a customer's message to an online shop
tables:
  - {title: AUROC, rows: [method], columns: task, intervals: true}
  - {title: False alarms, rows: [method], columns: task, metric: false_alarm_rate, best: null, caption: "Normal test texts flagged (%), with 5% asked."}
  - {title: Ranks, rows: [method], columns: [], rank_test: true}
  - {title: The default against the best other method, rows: [method], paired_test: [fusion]}
figures:
  - {name: auroc, title: AUROC by method and task, kind: heat, x: task, hue: method}
  - {name: ranks, title: Mean rank over the tasks, kind: ranks, x: method}
  - {name: false_alarms, title: False alarms with 5% asked, kind: line, x: method, hue: task, metric: false_alarm_rate, label: normal texts flagged (%)}
