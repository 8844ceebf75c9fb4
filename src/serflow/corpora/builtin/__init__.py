"""The built-in corpora, one module each. `serflow.registry` lists them."""
