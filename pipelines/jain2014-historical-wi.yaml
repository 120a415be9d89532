# Historical-WI's 3,600 test pages. Fits on its training split.
extends: jain2014
protocol: official
prepare: {binarizer: sauvola}
