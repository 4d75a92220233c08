"""Parsl's high-throughput executor on this machine alone: a way to try --parsl without a cluster."""

import os
import shlex
import sys

from parsl import Config, HighThroughputExecutor
from parsl.providers import LocalProvider

programs = os.path.dirname(sys.executable)

config = Config(
    executors=[
        HighThroughputExecutor(
            address="127.0.0.1",
            encrypted=True,
            max_workers_per_node=2,
            provider=LocalProvider(worker_init=f"export PATH=$PATH:{shlex.quote(programs)}"),
        )
    ]
)
