"""Starts a job as a shell does, prints its pid, and exits at the end of its input."""

import os
import subprocess
import sys

if sys.argv[1] == "far":
    os.setsid()
job = subprocess.Popen(["sleep", "600"], preexec_fn=os.setpgrp, stdout=subprocess.DEVNULL)  # noqa: PLW1509
print(job.pid, flush=True)
sys.stdin.read()
