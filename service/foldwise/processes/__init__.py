"""Child processes with caps on memory and time, and the rule for what a request may do without one."""
