rule index_corpus:
    """Obtain a corpus, and write its index and folds. Compute nodes may have no internet."""
    input:
        dependencies=get_dependencies("index_corpus"),
    output:
        marker=get_job_path("index_corpus", "done"),
    log:
        get_job_path("index_corpus", "log"),
    params:
        command=JOB_COMMAND,
        spec=get_job_path("index_corpus", "jsonl"),
    localrule: True
    priority: 1  # or fits take each free core, and it waits until all have finished
    threads: get_resource("index_corpus", "threads")
    shell:
        "{params.command:q} {params.spec:q} {log:q} {threads}"
