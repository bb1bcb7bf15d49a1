"""fsteps timed beside its peers. `make bench` runs every suite; `make bench ARGS=relief` runs one."""
