"""The Celery worker: claim a run, keep its lease, execute it, record the result."""
