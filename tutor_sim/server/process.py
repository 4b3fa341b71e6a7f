"""The server's socket and its worker processes."""

import gc
import multiprocessing
import os
import signal
import socket
import threading
from collections.abc import Sequence
from functools import partial

lazy import uvicorn
lazy from starlette.types import ASGIApp
lazy from uvicorn.supervisors import Multiprocess

from tutor_sim.base.errors import InputError
from tutor_sim.store.location import Location
lazy from tutor_sim.server.app import create_app

_STOPPING_SECONDS = 30
"""For the calls under way to finish. It is also how long a busy worker may leave a ping."""


def listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except (OSError, OverflowError) as error:
        raise InputError(f"cannot listen on {host}, port {port}: {error}") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def url_of(listener: socket.socket) -> str:
    host, port, *_ = listener.getsockname()
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def run(
    listener: socket.socket, log: Location, names: Sequence[str], token: str, workers: int
) -> None:
    """Until SIGTERM or Ctrl-C. A worker that dies is replaced."""
    config = uvicorn.Config(
        partial(_start_worker, log, names, token, is_child=workers > 1),
        factory=True,
        workers=workers,
        ws="none",
        log_level="warning",
        access_log=False,
        proxy_headers=False,
        timeout_graceful_shutdown=_STOPPING_SECONDS,
        timeout_worker_healthcheck=_STOPPING_SECONDS,
    )
    if workers > 1:
        Multiprocess(config, sockets=[listener]).run()
    elif threading.current_thread() is not threading.main_thread():
        uvicorn.Server(config).run([listener])
    else:
        # Once it has stopped, uvicorn raises the signal again, which would leave the log open.
        before = signal.signal(signal.SIGTERM, (server := uvicorn.Server(config)).handle_exit)
        try:
            server.run([listener])
        finally:
            signal.signal(signal.SIGTERM, before)


def _start_worker(log: Location, names: Sequence[str], token: str, is_child: bool) -> ASGIApp:
    # The collector would otherwise take a third of the time, on calls that are merely waiting.
    gc.set_threshold(50_000)
    if is_child:
        threading.Thread(target=_end_with_parent, daemon=True).start()
    return create_app(log, names, token)


def _end_with_parent() -> None:
    """An orphan would hold the port, and so keep the server from being started again."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os.kill(os.getpid(), signal.SIGTERM)
