# Jain & Doermann's three sources and a network from `train writer`: set network.weights.
extends: jain2014
sources: [kas, surf, cgd, network]
