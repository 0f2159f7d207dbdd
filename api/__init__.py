"""The HTTP service: thin routes over the store, and the dashboard."""
