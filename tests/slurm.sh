#!/bin/bash
# A one-node SLURM with two dummy GPUs. Run it under `unshare --net --mount`: the daemons listen
# on every address, and there the only interface is loopback. Usage: slurm.sh DIRECTORY
set -eu
cd "$1"
host=$(hostname -s)
ip link set lo up
ip address add 127.0.0.2/8 dev lo  # getaddrinfo requires an address besides 127.0.0.1
mkdir etc state spool
mknod gpu0 c 1 3
mknod gpu1 c 1 3
echo "Name=gpu File=$PWD/gpu[0-1]" > etc/gres.conf
cat > etc/slurm.conf <<CONF
ClusterName=test
SlurmctldHost=$host(127.0.0.1)
SlurmUser=root
AuthInfo=socket=$PWD/munge.socket
StateSaveLocation=$PWD/state
SlurmdSpoolDir=$PWD/spool
SlurmctldPidFile=$PWD/slurmctld.pid
SlurmdPidFile=$PWD/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SchedulerParameters=batch_sched_delay=0
SlurmdParameters=config_overrides
ReturnToService=2
MinJobAge=3600
GresTypes=gpu
NodeName=$host NodeAddr=127.0.0.1 CPUs=4 RealMemory=16000 Gres=gpu:2
PartitionName=main Nodes=ALL Default=YES
CONF
mount --bind etc /etc/slurm  # the executor plugin drops SLURM_CONF
mungekey --create --keyfile "$PWD/munge.key"
munged --foreground --force --key-file munge.key --socket "$PWD/munge.socket" \
    --pid-file munge.pid --seed-file munge.seed &
until [ -S munge.socket ]; do sleep 0.1; done
slurmctld -D &
slurmd -D &
touch started
wait
