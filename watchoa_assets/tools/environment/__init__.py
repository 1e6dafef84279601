"""A project's own environment: tasks, tools and a reward in Python, run in a process of their own for each attempt."""
