"""What sets a cause off: a search of the audit's own cases, and a trial of the checkpoint."""
