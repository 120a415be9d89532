# The slides do not say which 300 writers they use.
- source: Jain & Doermann 2014 (their own 300 writers)
  protocols: [paper]
  regime: strict
  metrics: [top1, top2, top5, top10, hard2, hard3, hard5, hard7, hard9, map]
  rows:
    K: [96.8, 98.1, 99.1, 99.4, 93.3, 90.5, 82.2, 68.4, 39.7, 86.4]
    S: [92.8, 94.2, 95.5, 96.0, 87.1, 82.1, 69.5, 51.8, 17.0, 72.2]
    C: [96.9, 98.2, 99.4, 99.6, 93.2, 90.1, 80.9, 67.6, 40.1, 86.8]
    K&S&C: [97.1, 98.0, 99.0, 99.3, 94.2, 91.4, 86.6, 76.3, 43.3, 87.9]
    K&S&C*: [97.8, 98.6, 99.4, 99.5, 95.4, 93.2, 87.5, 78.0, 50.9, 90.1]
