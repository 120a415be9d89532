- source: Jain & Doermann 2014
  protocols: [paper, official, all]
  subset: English
  regime: strict
  metrics: [top1, top2, top5, top10, map]
  rows:
    K: [92.4, 94.4, 96.4, 97.2, 94.2]
    S: [94.6, 96.2, 97.6, 98.0, 95.9]
    C: [96.4, 97.2, 98.0, 98.6, 97.1]
    K&S&C: [97.0, 97.8, 98.0, 98.6, 97.6]
    K&S&C*: [97.4, 97.8, 98.6, 98.8, 97.9]
- source: Jain & Doermann 2014
  protocols: [paper, official, all]
  subset: Greek
  regime: strict
  metrics: [top1, top2, top5, top10, map]
  rows:
    K: [93.2, 95.6, 98.0, 99.0, 95.2]
    S: [94.6, 97.2, 98.8, 99.2, 96.4]
    C: [97.2, 98.6, 99.2, 99.6, 98.4]
    K&S&C: [98.2, 99.0, 99.4, 99.8, 98.8]
    K&S&C*: [99.2, 99.6, 99.8, 99.8, 99.5]
- source: Rasoulzadeh & BabaAli, second-hand
  protocols: [paper, official, all]
  regime: re-ranked
  metrics: [map]
  rows:
    best found: [97.4]
