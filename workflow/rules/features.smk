rule download_encoder:
    """Fill the hub's cache, which compute nodes read without internet."""
    input:
        dependencies=get_dependencies("download_encoder"),
    output:
        marker=get_job_path("download_encoder", "done"),
    log:
        get_job_path("download_encoder", "log"),
    params:
        command=JOB_COMMAND,
        spec=get_job_path("download_encoder", "jsonl"),
    localrule: True
    threads: get_resource("download_encoder", "threads")
    shell:
        "{params.command:q} {params.spec:q} {log:q} {threads}"


rule extract_features:
    """Write feature files of one corpus."""
    input:
        dependencies=get_dependencies("extract_features"),
    output:
        marker=get_job_path("extract_features", "done"),
    log:
        get_job_path("extract_features", "log"),
    params:
        command=JOB_COMMAND,
        spec=get_job_path("extract_features", "jsonl"),
    priority: 1  # or fits take each free core, and it waits until all have finished
    threads: get_resource("extract_features", "threads")
    resources:
        gpu=get_resource("extract_features", "gpu"),
        mem_mb=get_growing_resource("extract_features", "mem_mb"),
        runtime=get_growing_resource("extract_features", "runtime"),
    shell:
        "{params.command:q} {params.spec:q} {log:q} {threads}"
