"""The routes, and who may use them."""

import hmac
import logging
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from contextlib import asynccontextmanager
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.routing import APIRoute
from pydantic import BaseModel, ValidationError
from pydantic_core import to_json
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Receive, Scope, Send

from tutor_sim.base.errors import InputError, UnavailableError
from tutor_sim.base.version import __version__
from tutor_sim.live import calls
from tutor_sim.live.calls import RefusalError, UnknownStudentError
from tutor_sim.live.version import Choice
from tutor_sim.server import bodies
from tutor_sim.server.batcher import Batcher
from tutor_sim.store.location import Location

LARGEST_BODY = 16_384
"""In bytes."""
_PUBLIC = ("/health", "/openapi.json")
_FAULTS = {
    401: "The token is missing or wrong.",
    404: "There is no such student. Only /progress and /score say so: other calls enrol them.",
    413: f"The body has more than {LARGEST_BODY:,} bytes.",
    422: "A field is at fault. Nothing has changed.",
    503: "The database is unavailable. Make the same call again.",
}
_Handler = Callable[..., Awaitable[object]]


def create_app(log: Location, names: Sequence[str], token: str) -> ASGIApp:
    """The log must hold these tutors already."""
    batcher = Batcher(log, names)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        yield
        batcher.close()

    # The pages that show the schema would load scripts from elsewhere.
    app = FastAPI(
        title="tutor-sim", version=__version__, lifespan=lifespan, docs_url=None, redoc_url=None
    )

    @app.get("/health")
    async def health() -> Response:
        """That this worker is up. It does not touch the database."""
        return _json({"status": "ok"})

    @_post(app, "/next", bodies.StudentNow, Choice)
    async def choose(**body: Any) -> object:
        """What the student should do next."""
        return await batcher.do(calls.choose(**body))

    @_post(app, "/observe", bodies.Answer, bool)
    async def observe(**body: Any) -> object:
        """Take in an answer. The reply is false if the student has used the response id before."""
        return await batcher.do(calls.observe(**body))

    @_post(app, "/progress", bodies.StudentNow, bodies.Progress)
    async def progress(**body: Any) -> object:
        """Where the student stands with each skill. It enrols nobody."""
        columns = await batcher.do(calls.progress(**body))
        rows = zip(*columns.values(), strict=True)
        return {"skills": [dict(zip(columns, row, strict=True)) for row in rows]}

    @_post(app, "/enrol", bodies.Enrolment, bodies.Enrolled)
    async def enrol(**body: Any) -> object:
        """Give a new student their class, and learn which tutor they have."""
        return {"tutor": await batcher.do(calls.enrol(**body))}

    @_post(app, "/plan", bodies.Plan)
    async def plan(**body: Any) -> object:
        """At the start of a session, say how much time is left."""
        return await batcher.do(calls.plan(**body))

    @_post(app, "/helped", bodies.StudentNow)
    async def helped(**body: Any) -> object:
        """A teacher has given the help that /next asked for."""
        return await batcher.do(calls.helped(**body))

    @_post(app, "/score", bodies.Score)
    async def score(**body: Any) -> object:
        """Record a share from 0 to 1 on a named test, in place of any earlier one."""
        return await batcher.do(calls.score(**body))

    @_post(app, "/forget", bodies.Student)
    async def forget(student: calls.Id) -> None:
        """Delete all that is held about the student."""
        await batcher.forget(calls.as_name(student, "student"))

    app.openapi()["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
    return _needing_token(app, token)


class _PlainRoute(APIRoute):
    """Its endpoint reads its own request, so there are no dependencies to solve."""

    def get_route_handler(self) -> Callable[[Request], Any]:
        return self.endpoint


def _post(
    app: FastAPI, path: str, body: type[BaseModel], reply: type = bodies.Done
) -> Callable[[_Handler], None]:
    """The body is read here, so that its size is limited, and its faults have one form."""

    def add(handler: _Handler) -> None:
        async def endpoint(request: Request) -> Response:
            try:
                text = b""
                async for part in request.stream():
                    if len(text := text + part) > LARGEST_BODY:
                        return _fault(413, {"": _FAULTS[413]})
                try:
                    arguments = vars(body.model_validate_json(text))
                except ValidationError as error:
                    return _fault(422, _by_field(error))
                result = await handler(**arguments)
                return _json({} if result is None else result)
            except ClientDisconnect:
                return Response(status_code=400)
            except InputError as error:
                return _refusal(error)

        content = {"application/json": {"schema": body.model_json_schema()}}
        app.router.add_api_route(
            path,
            endpoint,
            methods=["POST"],
            route_class_override=_PlainRoute,
            name=path[1:],
            operation_id=path[1:],
            description=handler.__doc__,
            response_model=reply,
            responses={
                status: {"model": bodies.Faults, "description": text}
                for status, text in _FAULTS.items()
            },
            openapi_extra={
                "requestBody": {"required": True, "content": content},
                "security": [{"token": []}],
            },
        )

    return add


def _needing_token(app: ASGIApp, token: str) -> ASGIApp:
    expected = token.encode()

    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        respond = app
        if scope["type"] != "lifespan" and scope["path"] not in _PUBLIC:
            scheme, _, given = dict(scope["headers"]).get(b"authorization", b"").partition(b" ")
            if scheme.lower() != b"bearer" or not hmac.compare_digest(given.strip(), expected):
                detail = [{"loc": ["header", "Authorization"], "msg": _FAULTS[401]}]
                respond = _json({"detail": detail}, 401, {"WWW-Authenticate": "Bearer"})
        await respond(scope, receive, send)

    return guarded


def _by_field(error: ValidationError) -> dict[str, str]:
    """A field that takes several types has a fault for each, of which the first is kept."""
    faults: dict[str, str] = {}
    for detail in error.errors():
        faults.setdefault(str(detail["loc"][0]) if detail["loc"] else "", detail["msg"])
    return faults


def _refusal(error: InputError) -> Response:
    if isinstance(error, RefusalError):
        status = 404 if isinstance(error, UnknownStudentError) else 422
        return _fault(status, {error.field: str(error)})
    logging.getLogger("uvicorn.error").error("%s", error)
    if isinstance(error, UnavailableError):
        return _fault(503, {"": _FAULTS[503]}, {"Retry-After": "1"})
    return _fault(500, {"": "The log or the tutor is at fault. The server's output says how."})


def _fault(
    status: int, by_field: Mapping[str, str], headers: Mapping[str, str] | None = None
) -> Response:
    detail = [
        {"loc": ["body", field] if field else ["body"], "msg": message}
        for field, message in by_field.items()
    ]
    return _json({"detail": detail}, status, headers)


def _json(content: object, status: int = 200, headers: Mapping[str, str] | None = None) -> Response:
    return Response(to_json(content, inf_nan_mode="null"), status, headers, "application/json")
