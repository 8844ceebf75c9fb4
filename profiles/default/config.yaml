# Snakemake applies this to every run, and it takes precedence over --profile.
rerun-triggers: [mtime]  # digests decide what is stale, so Snakemake's own records must not
rerun-incomplete: true   # after a crash, the same command resumes
keep-going: true         # a failed job blocks only what depends on it
scheduler: greedy        # the default starts a solver for each decision
