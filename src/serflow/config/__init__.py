"""The schema of the config, and loading it from YAML files or a dict."""
