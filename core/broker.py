"""The Celery broker. A message carries nothing: it only wakes a worker to look at the database."""

import os

from celery import Celery
from kombu.transport import sqlalchemy as embedded
from kombu.transport.sqlalchemy.models import metadata
from sqlalchemy import NullPool, create_engine, text

TASK = "semidual.run_next"
QUEUE = "semidual"

embedded.Transport.polling_interval = 0.1  # It cannot be given as a transport option.


class Broker:
    def __init__(self, url: str) -> None:
        # Celery lets these override its arguments, though they may be meant for another project.
        for name in [name for name in os.environ if name.startswith("CELERY_")]:
            del os.environ[name]
        self.url, self.is_embedded = url, url.startswith("sqla+")
        self.celery = Celery("semidual", broker=url, set_as_current=False)
        self.celery.conf.update(
            task_default_queue=QUEUE,
            task_ignore_result=True,
            task_publish_retry=False,
            worker_prefetch_multiplier=1,
            worker_enable_remote_control=False,
            broker_connection_max_retries=None,
            broker_connection_retry_on_startup=True,
            broker_transport_options=(
                {"poolclass": NullPool}  # So that a file that was replaced is opened anew.
                if self.is_embedded
                else {"socket_timeout": 3, "socket_connect_timeout": 3}
            ),
        )

    def wake(self, workers: int = 1) -> None:
        """Top the queue up to that many messages."""
        with self.celery.connection_for_write() as connection:
            connection.ensure_connection(max_retries=0)
            for _ in range(workers - connection.default_channel.queue_declare(QUEUE).message_count):
                self.celery.send_task(TASK, connection=connection)

    def maintain(self) -> None:
        """Declare the queue, which raises if the broker is down.

        The embedded broker also gets its tables back if its file was wiped, and is rid of the
        delivered messages that it would keep for ever.
        """
        with self.celery.connection_for_write() as connection:
            connection.ensure_connection(max_retries=0)
            channel = connection.default_channel
            if self.is_embedded:
                engine = create_engine(self.url.removeprefix("sqla+"), poolclass=NullPool)
                metadata.create_all(engine)
                with engine.begin() as transaction:
                    transaction.execute(text("DELETE FROM kombu_message WHERE NOT visible"))
            channel.queue_declare(QUEUE)
