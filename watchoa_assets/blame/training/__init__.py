"""A checkpoint's training files: reading them, judging their examples, and writing them without the suspects."""
