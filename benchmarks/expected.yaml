# For each table: how far a figure may fall or rise before its case fails, and the floors that no run may pass.
# Those are set by hand. A figure without a tolerance is only shown. `make bench ACCEPT=1` writes the rest.
fitted:
  may_fall: {Top-1: 2, mAP: 0.7, Re-ranked mAP: 1.5, K: 1.5, S: 1.5, C: 1.5, W: 1.5, D: 1.5}
  may_rise: {EER: 0.6}
  hardware: 2 cores (AMD EPYC)
  rows:
    icdar-halves: {Top-1: 100.0, mAP: 98.2, Re-ranked mAP: 99.1, EER: 1.67, K: 80.7, S: 85.9, C: 89.2, W: 91.0, D: 92.4}
    khatt-halves: {Top-1: 84.9, mAP: 88.0, Re-ranked mAP: 92.7, EER: 9.43, K: 66.7, S: 80.4, C: 82.5, W: 85.0, D: 75.4}
    iam-subset: {Top-1: 98.8, mAP: 98.8, Re-ranked mAP: 98.9, EER: 2.21, K: 98.5, S: 98.6, C: 98.8, W: 98.9, D: 97.6}
archives:
  may_fall: {Top-1: 2, mAP: 0.7}
  may_rise: {Skipped: 0}
  hardware: 2 cores (AMD EPYC)
  rows:
    forms-part: {Top-1: 93.2, mAP: 81.9, Skipped: 0}
    correspondence-part: {Top-1: 95.6, mAP: 94.8, Skipped: 0}
    wills-part: {Top-1: 81.5, mAP: 86.7, Skipped: 0}
    manuscripts-part: {Top-1: 100.0, mAP: 100.0, Skipped: 0}
    forms: {Top-1: 83.3, mAP: 74.0, Skipped: 5}
    correspondence: {Top-1: 93.3, mAP: 92.9, Skipped: 0}
    wills: {Top-1: 66.7, mAP: 74.0, Skipped: 0}
    book-hands: {Top-1: 96.9, mAP: 95.8, Skipped: 4}
    manuscripts: {Top-1: 100.0, mAP: 99.2, Skipped: 0}
    letters: {Top-1: 100.0, mAP: 100.0, Skipped: 0}
    voynich: {Top-1: 85.1, mAP: 76.3, Skipped: 0}
    iam-subset: {Top-1: 99.0, mAP: 98.4, Skipped: 0}
    wills-envelopes: {Top-1: 83.3, mAP: 86.5, Skipped: 0}
test-folders:
  may_fall: {Top-1: 0.3, mAP: 0.2, mAP without the bridge: 0.3, Adapted mAP: 0.3, Re-ranked Top-1: 0.4, Re-ranked mAP: 0.4}
  hardware: 2 cores (AMD EPYC)
  rows:
    icdar-english: {Top-1: 99.4, mAP: 99.5, mAP without the bridge: 99.5, Adapted mAP: 99.6, Re-ranked Top-1: 99.5, Re-ranked mAP: 99.6, Deviation of mAP: 0.1}
    icdar-greek: {Top-1: 100.0, mAP: 100.0, mAP without the bridge: 100.0, Adapted mAP: 100.0, Re-ranked Top-1: 100.0, Re-ranked mAP: 100.0, Deviation of mAP: 0.0}
    icdar: {Top-1: 99.8, mAP: 95.4, mAP without the bridge: 89.0, Adapted mAP: 95.4, Re-ranked Top-1: 99.8, Re-ranked mAP: 98.5, Deviation of mAP: 0.2}
    khatt: {Top-1: 96.0, mAP: 96.8, mAP without the bridge: 96.8, Adapted mAP: 97.1, Re-ranked Top-1: 97.2, Re-ranked mAP: 97.8, Deviation of mAP: 0.2}
jain2014:
  may_fall: {English Top-1: 1, English mAP: 0.6, Greek Top-1: 1, Greek mAP: 0.6, All Top-1: 0.6, All mAP: 0.6}
  hardware: 2 cores (AMD EPYC)
  rows:
    kas: {English Top-1: 92.8, English mAP: 94.2, English in the paper: 92.4 / 94.2, Greek Top-1: 92.8, Greek mAP: 94.6, Greek in the paper: 93.2 / 95.2, All Top-1: 93.6, All mAP: 64.4}
    surf: {English Top-1: 95.6, English mAP: 96.5, English in the paper: 94.6 / 95.9, Greek Top-1: 97.4, Greek mAP: 98.2, Greek in the paper: 94.6 / 96.4, All Top-1: 97.0, All mAP: 70.8}
    cgd: {English Top-1: 97.8, English mAP: 98.2, English in the paper: 96.4 / 97.1, Greek Top-1: 97.8, Greek mAP: 98.6, Greek in the paper: 97.2 / 98.4, All Top-1: 98.0, All mAP: 76.3}
    fused: {English Top-1: 96.4, English mAP: 96.9, English in the paper: 97.0 / 97.6, Greek Top-1: 98.4, Greek mAP: 98.7, Greek in the paper: 98.2 / 98.8, All Top-1: 97.8, All mAP: 74.9}
    tuned: {English Top-1: 97.6, English mAP: 98.1, English in the paper: 97.4 / 97.9, Greek Top-1: 99.4, Greek mAP: 99.5, Greek in the paper: 99.2 / 99.5, All Top-1: 98.8, All mAP: 79.1}
simulated:
  may_fall: {Top-1: 0.8, mAP: 0.5}
  may_rise: {Skipped: 0}
  hardware: 2 cores (AMD EPYC)
  rows:
    iam-rescans: {Top-1: 98.1, mAP: 98.6, Skipped: 0}
    iam-clutter: {Top-1: 98.8, mAP: 98.9, Skipped: 0}
    icdar-rescans: {Top-1: 99.2, mAP: 99.3, Skipped: 0}
    icdar-clutter: {Top-1: 99.6, mAP: 99.6, Skipped: 0}
ink:
  may_fall: {Kept: 0.5, Kept of the worst page: 3, In the blocks: 0.5}
  hardware: 2 cores (AMD EPYC)
  rows:
    book-hands-part: {Kept: 88.8, Kept of the worst page: 60.6, In the blocks: 99.5}
    manuscripts: {Kept: 93.1, Kept of the worst page: 51.9, In the blocks: 99.9}
    letters: {Kept: 91.4, Kept of the worst page: 49.6, In the blocks: 97.1}
    book-hands: {Kept: 87.5, Kept of the worst page: 0.0, In the blocks: 96.5}
skipped:
  may_rise: {Without XML: 0, With XML: 0}
  hardware: 2 cores (AMD EPYC)
  rows:
    otinel: {Pages: 52, Without XML: 9, With XML: 15}
    book-hands: {Pages: 131, Without XML: 4, With XML: 3}
    manuscripts: {Pages: 38, Without XML: 0, With XML: 0}
    forms: {Pages: 141, Without XML: 0, With XML: 0}
    wills: {Pages: 50, Without XML: 0, With XML: 0}
binarization:
  may_fall: {DIBCO 2016: 0.2, DIBCO 2017: 0.2, DIBCO 2018: 0.2, All 38: 0.2}
  hardware: 2 cores (AMD EPYC)
  rows:
    adaptive: {DIBCO 2016: 88.3, DIBCO 2017: 87.4, DIBCO 2018: 84.6, All 38: 86.9}
    otsu: {DIBCO 2016: 86.6, DIBCO 2017: 76.4, DIBCO 2018: 51.5, All 38: 72.5}
    sauvola: {DIBCO 2016: 84.5, DIBCO 2017: 81.8, DIBCO 2018: 64.8, All 38: 78.0}
    unet: {DIBCO 2016: 90.5, DIBCO 2017: 90.6, DIBCO 2018: 88.6, All 38: 90.1}
volumes:
  may_fall: {Adjusted Rand index: 0.03}
  may_rise: {Skipped: 0}
  hardware: 2 cores (AMD EPYC)
  rows:
    otinel: {Adjusted Rand index: 0.14, Scribes: 2, Main hands found: 1, Skipped: 9}
    eutyches: {Adjusted Rand index: 0.96, Scribes: 4, Main hands found: 3, Skipped: 0}
    copyists: {Adjusted Rand index: 0.9, Scribes: 2, Main hands found: 5, Skipped: 0}
    voynich: {Adjusted Rand index: -0.02, Scribes: 4, Main hands found: 2, Skipped: 0}
dealt:
  may_fall: {Found: 0.5, Right number of hands: 2}
  may_rise: {False changes: 2}
  hardware: 2 cores (AMD EPYC)
  rows:
    iam-subset: {Changes: 620, Found: 100.0, False changes: 9, Right number of hands: 94.0}
joined:
  may_fall: {Right number of hands: 2.7, Ink given to its hand: 1}
  hardware: 2 cores (AMD EPYC)
  rows:
    iam-same: {Right number of hands: 97.5, Ink given to its hand: 98.9}
    iam-same-spread: {Right number of hands: 100.0, Ink given to its hand: 99.9}
    iam-change: {Right number of hands: 95.0, Ink given to its hand: 97.4}
    iam-note: {Right number of hands: 97.5, Ink given to its hand: 98.2}
    iam-spread: {Right number of hands: 100.0, Ink given to its hand: 99.9}
    icdar-same: {Right number of hands: 100.0, Ink given to its hand: 100.0}
    icdar-same-spread: {Right number of hands: 100.0, Ink given to its hand: 100.0}
    icdar-change: {Right number of hands: 81.6, Ink given to its hand: 90.2}
    icdar-note: {Right number of hands: 65.0, Ink given to its hand: 82.3}
    icdar-spread: {Right number of hands: 92.5, Ink given to its hand: 96.2}
single:
  may_rise: {With a second hand: 1}
  hardware: 2 cores (AMD EPYC)
  rows:
    iam-subset: {Pages: 373, With a second hand: 0.0}
    khatt-paragraphs: {Pages: 107, With a second hand: 0.0}
    letters: {Pages: 26, With a second hand: 3.8}
    manuscripts: {Pages: 38, With a second hand: 7.9}
iiif:
  may_fall: {Pages at the best size: 0}
  may_rise: {Hands too many or too few: 0}
  hardware: 2 cores (AMD EPYC)
  rows:
    size-limit: {Pages at the best size: 0, Hands too many or too few: 2}
    preview: {Pages at the best size: 0, Hands too many or too few: 0}
    tiles: {Pages at the best size: 0, Hands too many or too few: 0}
    rate-limit: {Pages at the best size: 2, Hands too many or too few: 0}
    closed-run: {Pages at the best size: 1, Hands too many or too few: 1}
    region: {Pages at the best size: 0, Hands too many or too few: 1}
    bad-body: {Pages at the best size: 0, Hands too many or too few: 2}
searches:
  may_fall: {Right: 2}
  may_rise: {Wrong: 1}
  hardware: 2 cores (AMD EPYC)
  rows:
    correspondence-part: {Queries: 43, Wrong: 7.0, Right: 90.7}
    forms: {Queries: 347, Wrong: 10.7, Right: 74.6}
    correspondence: {Queries: 176, Wrong: 7.4, Right: 84.7}
    manuscripts: {Queries: 116, Wrong: 5.2, Right: 88.8}
altered:
  may_fall: {Top-1: 1.7, Right: 3.4}
  may_rise: {Wrong: 1.7}
  hardware: 2 cores (AMD EPYC)
  rows:
    clean: {Top-1: 98.3, Wrong: 1.7, Right: 96.7}
    200dpi: {Top-1: 98.3, Wrong: 1.7, Right: 93.3}
    600dpi: {Top-1: 98.3, Wrong: 1.7, Right: 95.0}
    thick-pen: {Top-1: 98.3, Wrong: 6.7, Right: 63.3}
    skewed: {Top-1: 98.3, Wrong: 1.7, Right: 93.3}
    ruled: {Top-1: 98.3, Wrong: 1.7, Right: 93.3}
    photographed: {Top-1: 98.3, Wrong: 1.7, Right: 93.3}
    inverted: {Top-1: 98.3, Wrong: 1.7, Right: 96.7}
    felt-pen: {Top-1: 66.7, Wrong: 100.0, Right: 0.0}
    blurred: {Top-1: 76.7, Wrong: 93.3, Right: 0.0}
    coarse: {Top-1: 98.3, Wrong: 23.3, Right: 26.7}
    dotted: {Top-1: 91.7, Wrong: 88.3, Right: 0.0}
    squared: {Top-1: 0.0, Wrong: 0.0, Right: 0.0}
    graph-paper: {Top-1: 3.3, Wrong: 75.0, Right: 0.0}
    crossed-out: {Top-1: 98.3, Wrong: 3.3, Right: 83.3}
    show-through: {Top-1: 98.3, Wrong: 1.7, Right: 96.7}
    1200dpi: {Top-1: 100.0, Wrong: 0.0, Right: 100.0}
altered-icdar:
  may_fall: {Top-1: 1.7, Right: 3.4}
  may_rise: {Wrong: 1.7}
  hardware: 2 cores (AMD EPYC)
  rows:
    clean: {Top-1: 98.3, Wrong: 0.0, Right: 93.3}
    felt-pen: {Top-1: 45.0, Wrong: 98.3, Right: 0.0}
    blurred: {Top-1: 61.7, Wrong: 96.7, Right: 0.0}
    coarse: {Top-1: 95.0, Wrong: 15.0, Right: 31.7}
    dotted: {Top-1: 98.3, Wrong: 65.0, Right: 3.3}
    squared: {Top-1: 90.0, Wrong: 91.7, Right: 0.0}
    graph-paper: {Top-1: 31.7, Wrong: 90.0, Right: 0.0}
    crossed-out: {Top-1: 98.3, Wrong: 1.7, Right: 66.7}
    show-through: {Top-1: 98.3, Wrong: 0.0, Right: 95.0}
    1200dpi: {Top-1: 91.7, Wrong: 0.0, Right: 75.0}
small:
  may_fall: {B-cubed F: 1, 'Own pages: right': 2}
  may_rise: {'Own pages: wrong': 1, 'Strangers: wrong': 1, 'Strangers: unsure': 2}
  hardware: 2 cores (AMD EPYC)
  rows:
    iam-subset: {B-cubed F: 99.0, 'Own pages: wrong': 1.3, 'Own pages: right': 98.7, 'Strangers: wrong': 0.0, 'Strangers: unsure': 0.0}
    manuscripts: {B-cubed F: 98.5, 'Own pages: wrong': 0.0, 'Own pages: right': 95.2, 'Strangers: wrong': 0.0, 'Strangers: unsure': 0.0}
    letters: {B-cubed F: 89.4, 'Own pages: wrong': 0.0, 'Own pages: right': 91.1, 'Strangers: wrong': 0.0, 'Strangers: unsure': 0.0}
    wills: {B-cubed F: 92.2, 'Own pages: wrong': 18.7, 'Own pages: right': 63.9, 'Strangers: wrong': 1.6, 'Strangers: unsure': 7.0}
    khatt: {B-cubed F: 98.8, 'Own pages: wrong': 0.3, 'Own pages: right': 88.9, 'Strangers: wrong': 1.0, 'Strangers: unsure': 11.2}
large:
  may_fall: {Adjusted Rand index: 0.015, 'Own pages: right': 2}
  may_rise: {'Own pages: wrong': 1, 'Strangers: wrong': 1, 'Strangers: unsure': 3}
  hardware: 2 cores (AMD EPYC)
  rows:
    icdar-halves: {Adjusted Rand index: 0.993, 'Own pages: wrong': 0.0, 'Own pages: right': 100.0, 'Strangers: wrong': 1.0, 'Strangers: unsure': 25.0}
    icdar: {Adjusted Rand index: 0.922, 'Own pages: wrong': 0.2, 'Own pages: right': 99.8, 'Strangers: wrong': 0.8, 'Strangers: unsure': 50.4}
pairs:
  may_rise: {EER: 0.1, Cllr: 0.01}
  hardware: 2 cores (AMD EPYC)
  rows:
    icdar-english: {EER: 0.4, Cllr: 0.044}
    icdar-greek: {EER: 0.0, Cllr: 0.033}
    icdar-all: {EER: 1.73, Cllr: 0.075}
ratios:
  may_rise: {Cllr: 0.02, Tenfold against one writer: 1.5, Tenfold for two writers as one: 0.5}
  hardware: 2 cores (AMD EPYC)
  rows:
    line: {Cllr: 0.111, Tenfold against one writer: 2.5, Tenfold for two writers as one: 0.0}
    two-lines: {Cllr: 0.093, Tenfold against one writer: 2.5, Tenfold for two writers as one: 0.0}
    page: {Cllr: 0.092, Tenfold against one writer: 1.2, Tenfold for two writers as one: 0.0}
speed:
  may_fall: {mAP: 0.5, Times as fast: 2.5}
  hardware: 2 cores (AMD EPYC)
  rows:
    stock: {Seconds: 324, mAP: 74.3}
    default: {Seconds: 94, mAP: 95.4, Times as fast: 3.43, Seconds from a full cache: 11}
    jain2014: {Seconds: 63, mAP: 79.1, Times as fast: 5.15, Seconds from a full cache: 8}
    fusion-deep: {Seconds: 141, mAP: 95.6, Times as fast: 2.29, Seconds from a full cache: 17}
release:
  may_fall: {Times as fast as 0.2.0: 0.15}
  hardware: 2 cores (AMD EPYC)
  rows:
    icdar: {Seconds: 89, Times as fast as 0.2.0: 1.17}
    icdar-again: {Seconds: 12, Times as fast as 0.2.0: 1.15}
    index-manuscripts: {Seconds: 41, Times as fast as 0.2.0: 1.04}
    hands-manuscripts: {Seconds: 46, Times as fast as 0.2.0: 0.99}
one-page:
  may_rise: {'A form: imports of NumPy': 8, 'A colour scan: imports of NumPy': 15}
  hardware: 2 cores (AMD EPYC)
  rows:
    encode: {'A form: seconds': 1.9, 'A form: in Python': 0.1, 'A form: imports of NumPy': 12, 'A colour scan: seconds': 2.9, 'A colour scan: in Python': 1.2, 'A colour scan: imports of NumPy': 19}
    search: {'A form: seconds': 1.8, 'A form: in Python': 0.2, 'A form: imports of NumPy': 16, 'A colour scan: seconds': 3.2, 'A colour scan: in Python': 1.3, 'A colour scan: imports of NumPy': 28}
    compare: {'A form: seconds': 1.6, 'A form: in Python': 0.2, 'A form: imports of NumPy': 17, 'A colour scan: seconds': 2.9, 'A colour scan: in Python': 1.3, 'A colour scan: imports of NumPy': 29}
    hands: {'A form: seconds': 1.7, 'A form: in Python': 0.2, 'A form: imports of NumPy': 17, 'A colour scan: seconds': 3.0, 'A colour scan: in Python': 1.3, 'A colour scan: imports of NumPy': 30}
    binarize: {'A form: seconds': 1.1, 'A form: in Python': 0.0, 'A form: imports of NumPy': 11, 'A colour scan: seconds': 2.7, 'A colour scan: in Python': 0.9, 'A colour scan: imports of NumPy': 28}
    inspect: {'A form: seconds': 2.1, 'A form: in Python': 0.5, 'A form: imports of NumPy': 20, 'A colour scan: seconds': 4.0, 'A colour scan: in Python': 2.4, 'A colour scan: imports of NumPy': 38}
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
