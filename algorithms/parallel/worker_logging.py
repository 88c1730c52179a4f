"""Forwarding of worker processes' log records to the parent, through multiprocessing-logging."""

import logging
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from logging.handlers import QueueHandler
from multiprocessing.context import BaseContext
from multiprocessing.queues import Queue

from multiprocessing_logging import MultiProcessingHandler


class _RecordQueue(Queue):  # type: ignore[type-arg]
    def qsize(self) -> int:
        """Return 0 if the pipe is empty, which tells a closed `MultiProcessingHandler` to stop.

        The inherited method is not implemented on macOS, and counts a killed worker's unsent
        records.
        """
        return int(not self.empty())


class _DispatchHandler(logging.Handler):
    """Passes a worker's record to the parent's logger of the same name."""

    def emit(self, record: logging.LogRecord) -> None:
        logging.getLogger(record.name).handle(record)


@dataclass(frozen=True)
class LogChannel:
    """What a worker needs to send records: the parent's queue, and its loggers' levels."""

    queue: _RecordQueue
    levels: dict[str, int]

    def redirect_loggers(self) -> None:
        """Replace every handler of the calling worker with one that writes to the queue."""
        for name, level in self.levels.items():
            logging.getLogger(name).setLevel(level)
        for logger in _list_loggers():
            logger.handlers, logger.propagate = [], True
        logging.root.addHandler(QueueHandler(self.queue))


@contextmanager
def receive_worker_logs(context: BaseContext) -> Iterator[LogChannel]:
    """Yield a channel for workers of `context`. Its records are all handled before exit.

    `install_mp_handler` requires fork, because workers must inherit the handler. Passing the
    handler's queue to each worker instead works under every start method.
    """
    with closing(MultiProcessingHandler("evofeat-worker-logs", _DispatchHandler())) as receiver:
        # The handler's own queue belongs to the default context, which `context` may not be.
        receiver.queue = queue = _RecordQueue(ctx=context)
        yield LogChannel(queue, {logger.name: logger.level for logger in _list_loggers()})


def _list_loggers() -> list[logging.Logger]:
    loggers = list(logging.root.manager.loggerDict.values())
    return [logging.root, *(logger for logger in loggers if isinstance(logger, logging.Logger))]
