"""A Celery worker inside this process, which gives each task a thread."""

from __future__ import annotations

import os
import socket
import threading
import time
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from celery import bootsteps
from celery.concurrency.base import BasePool, apply_target
from celery.exceptions import WorkerTerminate
from celery.worker import WorkController

from lastgood.fleet.queues.broker import Broker, Task

# How long the tasks in hand get to end. One that is stuck in git must not keep the process alive.
_STOP_SECONDS = 5.0
# Called with the queue that the message came by, and then the message's arguments.
Handler = Callable[..., object]


class Consumer:
    def __init__(self, broker: Broker, queues: Collection[str], handlers: Mapping[Task, Handler]) -> None:
        self.queues = queues
        self.listening = False
        # Set by `celery control shutdown`.
        self.ended = threading.Event()
        self._celery = broker.celery
        self._declared = {name: broker.queue(name) for name in queues}
        self._threads: set[threading.Thread] = set()
        self._stopping = False
        for task, handler in handlers.items():
            self._register(task, handler)

    def run(self, task: Task, queue: str, arguments: tuple[Any, ...]) -> None:
        registered = self._celery.tasks[task.value]
        self._spawn(lambda: registered.apply(arguments, routing_key=self._declared[queue].routing_key))

    @contextmanager
    def consuming(self, on_listening: Callable[[], None]) -> Iterator[None]:
        controller = self._controller(on_listening)

        def consume() -> None:
            self._celery.set_current()
            try:
                controller.start()
            finally:
                self.listening = False
                # After a fault that Celery cannot get over, tasks go on without the broker.
                if controller.exitcode == 0:
                    self.ended.set()

        threading.Thread(target=consume, name="celery", daemon=True).start()
        try:
            yield
        finally:
            self._stopping = True
            controller.consumer.call_soon(_terminate)
            deadline = time.monotonic() + _STOP_SECONDS
            for thread in list(self._threads):
                thread.join(max(0.0, deadline - time.monotonic()))

    def _register(self, task: Task, handler: Handler) -> None:
        names = {queue.routing_key: name for name, queue in self._declared.items()}

        def handle(running: Any, *arguments: Any) -> None:
            if queue := names.get(running.request.delivery_info["routing_key"]):
                handler(queue, *arguments)

        self._celery.tasks.pop(task.value, None)
        self._celery.task(handle, name=task.value, bind=True, shared=False, lazy=False)

    def _spawn(self, work: Callable[[], object]) -> None:
        def run() -> None:
            # Celery looks tasks up in the current app of the thread that runs them.
            self._celery.set_current()
            self._threads.add(thread)
            try:
                if not self._stopping:
                    work()
            finally:
                self._threads.discard(thread)

        thread = threading.Thread(target=run, name="task", daemon=True)
        thread.start()

    def _controller(self, on_listening: Callable[[], None]) -> WorkController:
        consumer, celery = self, self._celery

        class Pool(BasePool):  # type: ignore[misc]
            """A thread per task. Celery's own pool has a fixed size, so tasks and exit would wait for builds."""

            body_can_be_buffer = True

            def on_apply(self, target: Any, args: Any, kwargs: Any, **hooks: Any) -> None:
                consumer._spawn(lambda: apply_target(target, args, kwargs, hooks["callback"], hooks["accept_callback"]))

        class Listening(bootsteps.StartStopStep):  # type: ignore[misc]
            requires = ("celery.worker.consumer.tasks:Tasks",)

            def start(self, _: object) -> None:
                consumer.listening = True
                on_listening()

            def stop(self, _: object) -> None:
                consumer.listening = False

        celery.steps["consumer"] = {Listening}
        for queue in self._declared.values():
            celery.amqp.queues.add(queue)
        return WorkController(
            celery,
            hostname=f"lastgood-{os.getpid()}@{socket.gethostname()}",
            pool_cls=Pool,
            concurrency=len(self.queues),
            queues=[queue.name for queue in self._declared.values()],
            # The event loop is one for the whole process, and is not made for other threads to call.
            use_eventloop=False,
            without_mingle=True,
            without_gossip=True,
            # Flower lists the workers by their heartbeats.
            without_heartbeat=not celery.conf.worker_enable_remote_control,
        )


def _terminate() -> None:
    raise WorkerTerminate
