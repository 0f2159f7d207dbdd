"""The database: its tables, and every change of state. It is the only truth about a job."""
