"""Runs on a Slurm cluster. Copy this file and edit the capitals. The output directory must be shared."""

import os
import shlex
import sys

from parsl import Config, HighThroughputExecutor
from parsl.addresses import address_by_interface
from parsl.providers import SlurmProvider

INTERFACE = "ib0"  # The submitting host's interface on the cluster's own network.
PARTITION = "batch"
SET_UP = "source ~/miniforge3/bin/activate tuning"  # Puts Rivet and the generator on the PATH.
WALL_TIME = "08:00:00"  # Several times as long as a run.
CORES_PER_JOB = 16
MOST_JOBS = 8

# A job starts Parsl's worker, which is installed beside this Python.
worker_init = f"{SET_UP}\nexport PATH=$PATH:{shlex.quote(os.path.dirname(sys.executable))}"

config = Config(
    retries=2,  # For runs that are cut off when a job is cancelled or reaches its wall time.
    executors=[
        HighThroughputExecutor(
            address=address_by_interface(INTERFACE),
            encrypted=True,
            max_workers_per_node=CORES_PER_JOB,
            provider=SlurmProvider(
                partition=PARTITION,
                cores_per_node=CORES_PER_JOB,
                exclusive=False,
                max_blocks=MOST_JOBS,
                walltime=WALL_TIME,
                worker_init=worker_init,
            ),
        )
    ],
)
