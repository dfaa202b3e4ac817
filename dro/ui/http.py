"""What keeps the dashboard private: only its own pages may talk to it, and they may talk to nothing else."""

from importlib.metadata import distribution
from importlib.resources import files

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import Headers, MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import FileResponse, HTMLResponse, PlainTextResponse, RedirectResponse
from starlette.routing import Route
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from dro import access

LOOPBACK = ["localhost", "127.0.0.1"]
_PUBLIC_PATHS = ("/static/",)
"""Streamlit's own scripts and fonts, which hold no data and are most of a page's requests."""
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self' data: blob: 'unsafe-inline' 'unsafe-eval'; "
        "form-action 'self'; base-uri 'self'; frame-ancestors 'self'"
    ),
    "Referrer-Policy": "same-origin",
}


class OwnPagesOnly:
    """Refuses a foreign Origin before Streamlit sees it, which would look up this machine's public address."""

    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_policy(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        headers = Headers(raw=scope.get("headers", []))
        if "origin" not in headers or headers["origin"].partition("://")[2] == headers.get("host"):
            await self.app(scope, receive, send_with_policy)
        else:
            await _refuse("Foreign origin", scope, receive, send)


class OwnerOnly:
    """Refuses a connection from another local user, unless it presents the access token."""

    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan" or scope["path"].startswith(_PUBLIC_PATHS):
            await self.app(scope, receive, send)
            return
        connection = HTTPConnection(scope)
        cookie_name = f"dro_access_{scope['server'][1]}"  # Browsers share cookies among a host's ports.
        if scope["type"] == "http" and access.accept_link_token(connection.query_params.get("token", "")):
            # The redirect takes the token out of the address bar, where an audience could read it.
            response = RedirectResponse(connection.url.remove_query_params("token"))
            response.set_cookie(cookie_name, access.ACCESS_TOKEN, httponly=True, samesite="strict")
            await response(scope, receive, send)
        elif access.is_access_token(connection.cookies.get(cookie_name, "")) or await _is_from_owner(connection):
            await self.app(scope, receive, send)
        else:
            await _refuse(
                "This dashboard belongs to another user. Open the link that `dro app` prints.", scope, receive, send
            )


async def _is_from_owner(connection: HTTPConnection) -> bool:
    # Uvicorn takes the client's address and port from this header, which any client can set.
    if "x-forwarded-for" in connection.headers or connection.client is None:
        return False
    return await run_in_threadpool(access.is_owner_connection, connection.client, connection.scope["server"])


async def _refuse(message: str, scope: Scope, receive: Receive, send: Send) -> None:
    if scope["type"] == "websocket":
        await send({"type": "websocket.close"})
    else:
        await PlainTextResponse(message, 403)(scope, receive, send)


def routes(pages: tuple[str, ...]) -> list[Route]:
    """The copy of vis-network that pyvis ships, so that the graph works offline; and the pages' deep links."""
    script = str(distribution("pyvis").locate_file("pyvis/lib/vis-9.1.2/vis-network.min.js"))
    # Unless it is told where the server is, a deep link first looks under its own path, and fails noisily.
    index = files("streamlit").joinpath("static/index.html").read_text(encoding="utf-8")
    index = index.replace("<head>", "<head><script>window.__streamlit = { BACKEND_BASE_URL: location.origin }</script>")
    return [
        Route("/assets/vis-network.js", lambda _: FileResponse(script, media_type="text/javascript")),
        *(Route(f"/{page}", lambda _: HTMLResponse(index)) for page in pages),
    ]
