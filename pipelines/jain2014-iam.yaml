# IAM with two samples a writer. Fits on --train, else by cross-validation.
extends: jain2014
protocol: paper
