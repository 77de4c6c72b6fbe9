"""Moving statistics: `build.py` and `compose.py` make a crosswalk, and `job.py` applies one."""
