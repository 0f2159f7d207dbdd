"""The command line, the HTTP client that it is built on, and the launcher."""
