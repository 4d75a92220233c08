"""Runs in an HTCondor pool. Copy this file and edit the capitals. The output directory must be shared."""

import os
import shlex
import sys

from parsl import Config, HighThroughputExecutor
from parsl.addresses import address_by_interface
from parsl.providers import CondorProvider

INTERFACE = "eth0"  # The submitting host's interface on the pool's own network.
SET_UP = "source ~/miniforge3/bin/activate tuning"  # Puts Rivet and the generator on the PATH.
MOST_JOBS = 100

# A job starts Parsl's worker, which is installed beside this Python.
worker_init = f"{SET_UP}\nexport PATH=$PATH:{shlex.quote(os.path.dirname(sys.executable))}"

config = Config(
    retries=2,  # For runs that are cut off when a job is evicted.
    executors=[
        HighThroughputExecutor(
            address=address_by_interface(INTERFACE),
            encrypted=True,
            max_workers_per_node=1,
            provider=CondorProvider(cores_per_slot=1, mem_per_slot=2, max_blocks=MOST_JOBS, worker_init=worker_init),
        )
    ],
)
