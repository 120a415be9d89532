"""The cases, one file for each kind of question."""

from benchmarks.cases import gpu, hands, networks, preparation, retrieval, speed, verdicts

CASES = [case for module in (retrieval, preparation, hands, verdicts, speed, networks, gpu) for case in module.CASES]
