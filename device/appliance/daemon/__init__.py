"""The running door: its loops, its child processes and its control socket."""
