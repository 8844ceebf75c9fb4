"""From a folder, zip or manifest to a checked index of clips."""
