rule fit:
    """Train a group of fits of one model on one corpus."""
    input:
        dependencies=get_dependencies("fit"),
    output:
        marker=get_job_path("fit", "done"),
    log:
        get_job_path("fit", "log"),
    params:
        command=JOB_COMMAND,
        spec=get_job_path("fit", "jsonl"),
    threads: get_resource("fit", "threads")
    resources:
        gpu=get_resource("fit", "gpu"),
        mem_mb=get_growing_resource("fit", "mem_mb"),
        runtime=get_growing_resource("fit", "runtime"),
    shell:
        "{params.command:q} {params.spec:q} {log:q} {threads}"


rule test_model:
    """Test stored models on another corpus, or under a condition."""
    input:
        dependencies=get_dependencies("test_model"),
    output:
        marker=get_job_path("test_model", "done"),
    log:
        get_job_path("test_model", "log"),
    params:
        command=JOB_COMMAND,
        spec=get_job_path("test_model", "jsonl"),
    threads: get_resource("test_model", "threads")
    resources:
        mem_mb=get_growing_resource("test_model", "mem_mb"),
        runtime=get_growing_resource("test_model", "runtime"),
    shell:
        "{params.command:q} {params.spec:q} {log:q} {threads}"
