# Digests decide what is stale: see docs/architecture.md. The defaults are in config/.
from serflow.pipeline.targets import DEFAULT_TARGET, FIGURES, REFERENCE_TARGETS


include: "workflow/rules/common.smk"
include: "workflow/rules/corpora.smk"
include: "workflow/rules/features.smk"
include: "workflow/rules/training.smk"
include: "workflow/rules/report.smk"
include: "workflow/rules/files.smk"


# An included file cannot set the default target.
for target in [*context.config.experiments, FIGURES, *REFERENCE_TARGETS]:

    rule:
        name:
            target
        input:
            jobs=lambda _, target=target: context.get_target_inputs(target),
        localrule: True
        default_target: target == DEFAULT_TARGET and workflow.modifier.is_main_snakefile()


onstart:
    context.start_jobs()


onsuccess:
    context.finish_jobs()


onerror:
    context.log_failures()
