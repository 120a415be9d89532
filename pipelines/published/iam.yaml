# The slides use 650 of the 657 writers, and do not say which.
- source: Jain & Doermann 2014 (650 writers)
  protocols: [paper]
  regime: strict
  metrics: [top1, top2, top5, top10, map]
  rows:
    K: [88.8, 91.1, 95.0, 96.4, 91.4]
    S: [90.0, 92.4, 96.2, 97.6, 92.6]
    C: [91.3, 93.8, 96.6, 97.6, 93.6]
    K&S&C: [94.1, 96.0, 98.2, 98.5, 95.8]
    K&S&C*: [94.7, 95.9, 98.1, 98.7, 96.0]
- source: Jain & Doermann 2014, citing others
  protocols: [paper]
  regime: strict
  metrics: [top1]
  rows:
    SIFT + SOH: [98.5]
