# For each table: how far a figure may fall or rise before its case fails, and the floors that no run may pass.
# Those are set by hand. A figure without a tolerance is only shown. `make bench ACCEPT=1` writes the rest.
fitted:
  may_fall: {Top-1: 2, mAP: 0.7, Re-ranked mAP: 1.5, K: 1.5, S: 1.5, C: 1.5, W: 1.5, D: 1.5}
  may_rise: {EER: 0.6}
  hardware: 2 cores (AMD EPYC)
  rows:
    icdar-halves: {Top-1: 100.0, mAP: 98.2, Re-ranked mAP: 99.0, EER: 1.67, K: 80.7, S: 85.9, C: 89.2, W: 91.0, D: 92.8}
    khatt-halves: {Top-1: 83.0, mAP: 86.8, Re-ranked mAP: 90.3, EER: 9.43, K: 66.7, S: 80.4, C: 82.5, W: 85.0, D: 75.2}
    iam-subset: {Top-1: 98.8, mAP: 98.8, Re-ranked mAP: 98.9, EER: 2.47, K: 97.9, S: 98.4, C: 98.8, W: 98.8, D: 97.8}
archives:
  may_fall: {Top-1: 2, mAP: 0.7}
  may_rise: {Skipped: 0}
  hardware: 2 cores (AMD EPYC)
  rows:
    forms-part: {Top-1: 93.2, mAP: 81.9, Skipped: 0}
    correspondence-part: {Top-1: 95.6, mAP: 95.0, Skipped: 0}
    wills-part: {Top-1: 81.5, mAP: 86.7, Skipped: 0}
    manuscripts-part: {Top-1: 100.0, mAP: 100.0, Skipped: 0}
test-folders:
  may_fall: {Top-1: 0.3, mAP: 0.2, mAP without the bridge: 0.3, Adapted mAP: 0.3, Re-ranked Top-1: 0.4, Re-ranked mAP: 0.4}
jain2014:
  may_fall: {English Top-1: 1, English mAP: 0.6, Greek Top-1: 1, Greek mAP: 0.6, All Top-1: 0.6, All mAP: 0.6}
simulated:
  may_fall: {Top-1: 0.8, mAP: 0.5}
  may_rise: {Skipped: 0}
  hardware: 2 cores (AMD EPYC)
  rows:
    iam-rescans: {Top-1: 98.1, mAP: 98.6, Skipped: 0}
    iam-clutter: {Top-1: 98.8, mAP: 98.9, Skipped: 0}
ink:
  may_fall: {Kept: 0.5, Kept of the worst page: 3, In the blocks: 0.5}
  hardware: 2 cores (AMD EPYC)
  rows:
    book-hands-part: {Kept: 88.8, Kept of the worst page: 60.6, In the blocks: 99.5}
skipped:
  may_rise: {Without XML: 0, With XML: 0}
  hardware: 2 cores (AMD EPYC)
  rows:
    otinel: {Pages: 52, Without XML: 9, With XML: 15}
binarization:
  may_fall: {DIBCO 2016: 0.2, DIBCO 2017: 0.2, DIBCO 2018: 0.2, All 38: 0.2}
volumes:
  may_fall: {Adjusted Rand index: 0.03}
  may_rise: {Skipped: 0}
  hardware: 2 cores (AMD EPYC)
  rows:
    otinel: {Adjusted Rand index: 0.14, Scribes: 2, Main hands found: 1, Skipped: 9}
dealt:
  may_fall: {Found: 0.5, Right number of hands: 2}
  may_rise: {False changes: 2}
joined:
  may_fall: {Right number of hands: 2.7, Ink given to its hand: 1}
  hardware: 2 cores (AMD EPYC)
  rows:
    iam-same: {Right number of hands: 97.5, Ink given to its hand: 98.9}
    iam-same-spread: {Right number of hands: 100.0, Ink given to its hand: 99.9}
    iam-change: {Right number of hands: 95.0, Ink given to its hand: 97.4}
    iam-note: {Right number of hands: 97.5, Ink given to its hand: 98.2}
    iam-spread: {Right number of hands: 100.0, Ink given to its hand: 99.9}
single:
  may_rise: {With a second hand: 1}
iiif:
  may_fall: {Pages at the best size: 0}
  may_rise: {Hands too many or too few: 0}
searches:
  may_fall: {Right: 2}
  may_rise: {Wrong: 1}
  hardware: 2 cores (AMD EPYC)
  rows:
    correspondence-part: {Queries: 47, Wrong: 6.4, Right: 91.5}
altered:
  may_fall: {Top-1: 1.7, Right: 3.4}
  may_rise: {Wrong: 1.7}
altered-icdar:
  may_fall: {Top-1: 1.7, Right: 3.4}
  may_rise: {Wrong: 1.7}
small:
  may_fall: {B-cubed F: 1, 'Own pages: right': 2}
  may_rise: {'Own pages: wrong': 1, 'Strangers: wrong': 1, 'Strangers: unsure': 2}
large:
  may_fall: {Adjusted Rand index: 0.015, 'Own pages: right': 2}
  may_rise: {'Own pages: wrong': 1, 'Strangers: wrong': 1, 'Strangers: unsure': 3}
  hardware: 2 cores (AMD EPYC)
  rows:
    icdar-halves: {Adjusted Rand index: 0.993, 'Own pages: wrong': 0.0, 'Own pages: right': 100.0, 'Strangers: wrong': 2.0, 'Strangers: unsure': 24.0}
pairs:
  may_rise: {EER: 0.1, Cllr: 0.01}
ratios:
  may_rise: {Cllr: 0.02, Tenfold against one writer: 1.5, Tenfold for two writers as one: 0.5}
speed:
  may_fall: {mAP: 0.5, Times as fast: 2.5}
release:
  may_fall: {Times as fast as 0.2.0: 0.15}
one-page:
  may_rise: {'A form: imports of NumPy': 8, 'A colour scan: imports of NumPy': 15}
growth:
  may_rise: {'`index`, times as long': 1.5, '`search`, times as long': 0.4}
wang-icdar:
  may_fall: {Top-1: 3, mAP: 3}
wang-colour:
  may_fall: {mAP: 8}
textures:
  may_fall: {Top-1: 3}
gpu-training:
  may_fall: {Times as fast: 0.5}
gpu-encoding:
  may_fall: {Times as fast: 0.5}
gpu-agreement:
  may_fall: {Agreement: 0.003}
