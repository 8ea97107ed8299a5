"""Plans the files of a job and runs them, here or on a cluster."""
