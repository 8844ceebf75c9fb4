"""`serflow status`: count a target's fits by state."""

from collections import Counter, defaultdict

import pandas as pd

from serflow.pipeline import freshness
from serflow.pipeline.fit_locks import FitLock
from serflow.pipeline.plan import Plan
from serflow.pipeline.targets import build_request

STATES = ["finished", "running", "failed", "remaining"]


def format_status(plan: Plan, target: str) -> str:
    """Return a row per corpus and model, the totals, and the cause of each failure."""
    counts: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
    causes = []
    for fit in build_request(plan, target).training_fits:
        is_finished = freshness.is_fit_current(plan, fit)
        state, cause = (
            ("finished", "") if is_finished else FitLock(plan.build_fit_spec(fit)).get_state()
        )
        counts[fit.run.corpus, fit.run.model][state] += 1
        causes.append(cause)
    rows = [[*key, *(counter[state] for state in STATES)] for key, counter in counts.items()]
    table = pd.DataFrame(rows, columns=["corpus", "model", *STATES])
    totals = ", ".join(f"{table[state].sum()} {state}" for state in STATES)
    lines = [table.to_string(index=False)] if rows else []
    return "\n".join([*lines, f"{target}: {totals}", *filter(None, causes)])
