"""Models on this machine. Importing most of these modules loads torch."""
