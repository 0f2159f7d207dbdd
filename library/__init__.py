"""What Python programs call: `fit` and `load` with no service, and a client for one."""
