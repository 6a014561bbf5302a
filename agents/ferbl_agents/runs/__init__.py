"""Training, solving and tournaments share this folder, loop, log and progress bar."""
