# serflow run paper --profile slurm --default-resources slurm_account=... slurm_partition=...
# The rules request their own GPU, memory and runtime. See docs/cluster.md.
executor: slurm
jobs: 100
local-cores: 2    # downloads, indexes and folds run on the login node
latency-wait: 60  # for shared file systems
retries: 3        # a job skips its finished fits, and gets more time and memory
