"""Starts a job as a shell does, prints its pid, and exits at the end of its input."""

import os
import sys

if sys.argv[1] == "far":
    os.setsid()
print(os.posix_spawnp("sleep", ["sleep", "600"], os.environ, setpgroup=0), flush=True)
sys.stdin.read()
