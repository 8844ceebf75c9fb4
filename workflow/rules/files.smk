# Files as targets. These rules only ask for jobs, and `update` keeps an existing file.
EXPERIMENT = "results/experiments/{experiment}"


rule report_files:
    """An experiment's files, also for Snakemake's own --report."""
    input:
        jobs=lambda w: context.get_file_inputs(f"{EXPERIMENT}/report.html".format(**w)),
    output:
        page=update(report(f"{EXPERIMENT}/report.html", category="Report")),
        tables=update(report(directory(f"{EXPERIMENT}/tables"), patterns=["{name}.csv"], category="Tables")),
        figures=update(report(directory(f"{EXPERIMENT}/figures"), patterns=["{name}.png"], category="Figures")),
        models=update(directory(f"{EXPERIMENT}/models")),
    wildcard_constraints:
        experiment=NAME_PATTERN,
    localrule: True


rule result_file:
    """Any other file under results/."""
    input:
        jobs=lambda w: context.get_file_inputs(f"results/{w.path}"),
    output:
        update("results/{path}"),
    wildcard_constraints:
        path="(corpora|features|folds|fits|transfers|conditions|interpretations|experiments)/.+",
    localrule: True


ruleorder: report_files > result_file
