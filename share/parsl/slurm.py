"""Runs on a Slurm cluster. Copy this file and edit the capitals. The output directory must be shared."""

from parsl import Config, HighThroughputExecutor
from parsl.addresses import address_by_interface
from parsl.providers import SlurmProvider

INTERFACE = "ib0"  # The submitting host's interface on the cluster's own network.
PARTITION = "batch"
SET_UP = "source ~/miniforge3/bin/activate prof2-bayes"
WALL_TIME = "08:00:00"  # Several times as long as a run.
CORES_PER_JOB = 16
MOST_JOBS = 8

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
                worker_init=SET_UP,
            ),
        )
    ],
)
