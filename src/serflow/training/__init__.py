"""Train estimators on arrays. Test labels reach only a monitor, which no update reads."""
