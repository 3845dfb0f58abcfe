"""What drives the core: the daemon, offline runs and their configuration."""
