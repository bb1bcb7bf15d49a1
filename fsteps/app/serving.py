"""Running the app on the loopback address, for pages of its own only."""

import socket
import threading
import webbrowser
from contextlib import suppress
from typing import Any

import uvicorn
from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse

from fsteps.reading.tables import MOST_BYTES
from fsteps.runtime.errors import FstepsError

HOST = "127.0.0.1"
TOO_LARGE = f"The file is larger than the limit of {MOST_BYTES // 2**20} MB."


def guarded(app: Any) -> Any:
    """Refuse oversized uploads, and other sites' pages, which a browser would let reach loopback."""

    async def guard(scope: Any, receive: Any, send: Any) -> None:
        if scope["type"] == "lifespan":
            return await app(scope, receive, send)
        headers = Headers(scope=scope)
        host = headers.get("host", "")
        is_ours = host.split(":")[0] in (HOST, "localhost") and headers.get("origin") in (
            None,
            f"http://{host}",
        )
        if not is_ours and scope["type"] == "websocket":
            await send({"type": "websocket.close"})
        elif not is_ours:
            await PlainTextResponse("The dashboard answers only its own page.", 403)(
                scope, receive, send
            )
        elif int(headers.get("content-length", 0)) > MOST_BYTES:
            await PlainTextResponse(TOO_LARGE, 413)(scope, receive, send)
        else:
            await app(scope, receive, send)

    return guard


def serve(app: Any, port: int, browser: bool) -> None:
    try:
        listener = socket.create_server((HOST, port))
    except (OSError, OverflowError) as error:
        raise FstepsError(
            f"Cannot listen on port {port}: {error}. Choose another, or leave it out."
        ) from error
    address = f"http://{HOST}:{listener.getsockname()[1]}"
    server = uvicorn.Server(
        uvicorn.Config(guarded(app), log_level="warning", timeout_graceful_shutdown=1)
    )
    # In a thread of its own, because a notebook's thread already runs an event loop.
    thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
    thread.start()
    print(f"The dashboard is at {address} (Ctrl-C stops it)", flush=True)
    with listener, suppress(KeyboardInterrupt):
        try:
            if browser:
                webbrowser.open(address)
            while thread.is_alive():
                thread.join(0.2)
        finally:
            server.should_exit = True
            thread.join(3)
