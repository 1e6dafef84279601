"""From a fail to its causes: what sets each off, when it began, and which training examples show it."""
