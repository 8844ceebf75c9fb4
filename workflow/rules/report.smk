rule interpret:
    """Compute a model's projections and feature maps."""
    input:
        dependencies=get_dependencies("interpret"),
    output:
        marker=get_job_path("interpret", "done"),
    log:
        get_job_path("interpret", "log"),
    params:
        command=JOB_COMMAND,
        spec=get_job_path("interpret", "jsonl"),
    threads: get_resource("interpret", "threads")
    resources:
        mem_mb=get_growing_resource("interpret", "mem_mb"),
        runtime=get_growing_resource("interpret", "runtime"),
    shell:
        "{params.command:q} {params.spec:q} {log:q} {threads}"


rule write_report:
    """Write an experiment's tables, figures and page."""
    input:
        dependencies=get_dependencies("write_report"),
    output:
        marker=get_job_path("write_report", "done"),
    log:
        get_job_path("write_report", "log"),
    params:
        command=JOB_COMMAND,
        spec=get_job_path("write_report", "jsonl"),
    threads: get_resource("write_report", "threads")
    resources:
        mem_mb=get_growing_resource("write_report", "mem_mb"),
        runtime=get_growing_resource("write_report", "runtime"),
    shell:
        "{params.command:q} {params.spec:q} {log:q} {threads}"


rule update_reference:
    """Add the finished fits to results/reference."""
    input:
        dependencies=get_dependencies("update_reference"),
    output:
        marker=get_job_path("update_reference", "done"),
    log:
        get_job_path("update_reference", "log"),
    params:
        command=JOB_COMMAND,
        spec=get_job_path("update_reference", "jsonl"),
    localrule: True
    threads: get_resource("update_reference", "threads")
    shell:
        "{params.command:q} {params.spec:q} {log:q} {threads}"
