"""What the rules run. Each rule has the module of its name, with a function `run`."""
