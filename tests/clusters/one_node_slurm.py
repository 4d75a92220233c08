"""A Slurm cluster of one node, in namespaces of its own.

There its daemons can reach no other machine and nobody can reach them. When the program ends, however it ends,
the kernel ends them too.
"""

import os
import secrets
import shlex
import shutil
import subprocess
import sys

PROGRAMS = ["ip", "unshare", "munged", "slurmctld", "slurmd", "sbatch"]
PACKAGES = "slurmctld slurmd slurm-client munge iproute2"
# The only address besides loopback. Its veth pair has both ends in our namespace, so nothing leads out.
HOST, INTERFACE, ADDRESS = "node", "cluster0", "10.77.0.1"
CORES = 2


def say(*words):
    return subprocess.run(words, capture_output=True, text=True, timeout=60).stdout.strip()


def enter_namespaces():
    """Start this program again within them. Returns only there."""
    if os.getpid() != 1:
        if absent := [program for program in PROGRAMS if not shutil.which(program)]:
            sys.exit(f"{absent[0]} is missing. On Debian: apt-get install --no-install-recommends {PACKAGES}")
        if os.geteuid():
            sys.exit("Making namespaces needs root.")
        namespaces = ["--net", "--uts", "--mount", "--pid", "--mount-proc", "--fork", "--kill-child"]
        os.execvp("unshare", ["unshare", *namespaces, sys.executable, *sys.argv])
    assert not say("ip", "link", "show", "up"), "this is not a new network namespace"
    if worker := os.fork():
        # The namespace's first process inherits the orphans, and a job ends only when its own are reaped.
        while (ended := os.wait())[0] != worker:
            pass
        sys.exit(os.waitstatus_to_exitcode(ended[1]))


def _set_up_network(home):
    (home / "hosts").write_text(f"127.0.0.1 localhost\n{ADDRESS} {HOST}\n")
    for line in (
        f"hostname {HOST}",
        f"mount --bind {home}/hosts /etc/hosts",
        "ip link set lo up",
        f"ip link add name {INTERFACE} type veth peer name other-end",
        f"ip address add {ADDRESS}/32 dev {INTERFACE}",
        "ip link set other-end up",
        f"ip link set {INTERFACE} up",
    ):
        subprocess.run(shlex.split(line), check=True)
    assert not say("ip", "-4", "route")


def start(home):
    """Start the daemons, with their files in `home`. Call `enter_namespaces` first."""
    home.mkdir()
    _set_up_network(home)
    socket = home / "munge.socket"
    (home / "munge.key").touch(0o600)
    (home / "munge.key").write_bytes(secrets.token_bytes(128))
    files = [f"--{kind}-file={home}/munge.{kind}" for kind in ("key", "pid", "seed", "log")]
    subprocess.run(["munged", f"--socket={socket}", *files], check=True)
    (home / "slurm.conf").write_text(f"""\
ClusterName=trial
SlurmctldHost={HOST}({ADDRESS})
SlurmUser=root
AuthInfo=socket={socket}
StateSaveLocation={home}/state
SlurmdSpoolDir={home}/spool
SlurmctldPidFile={home}/slurmctld.pid
SlurmdPidFile={home}/slurmd.pid
CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
NodeName={HOST} NodeAddr={ADDRESS} CPUs={CORES}
PartitionName=batch Nodes={HOST} State=UP
""")
    os.environ["SLURM_CONF"] = str(home / "slurm.conf")
    for daemon in ("slurmctld", "slurmd"):
        with (home / f"{daemon}.log").open("w") as log:
            subprocess.Popen([daemon, "-D"], stdin=subprocess.DEVNULL, stdout=log, stderr=log)


def is_ready():
    return say("sinfo", "--noheader", "--format=%t") == "idle"


def jobs(*filters):
    return say("squeue", "--noheader", "--format=%i", *filters).split()
