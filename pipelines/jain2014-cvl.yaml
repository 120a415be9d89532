# CVL with 309 writers and five texts. These include the training writers, so it fits on --train,
# else by cross-validation.
extends: jain2014
protocol: paper
