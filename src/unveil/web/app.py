"""The routes of the HTTP API, and the page's files."""

import asyncio
import mimetypes
from pathlib import Path
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Depends, FastAPI, Query, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, JSONResponse, StreamingResponse
from fastapi.staticfiles import StaticFiles

from unveil import __version__
from unveil.errors import UnveilError, explain
from unveil.web.archive import zipped
from unveil.web.desk import Desk
from unveil.web.guard import Guard
from unveil.web.jobs import Job
from unveil.web.limits import Refusal
from unveil.web.preview import render
from unveil.web.schema import Options, Order, Problem, Region, Status

FORMATS = ["png", "jpeg", "webp", "avif", "tiff"]

api = APIRouter(prefix="/api", responses={"4XX": {"model": Problem}, "5XX": {"model": Problem}})


def _file(media_type: str) -> dict[str, Any]:
    return {"content": {media_type: {"schema": {"type": "string", "format": "binary"}}}}


async def _desk(request: Request) -> Desk:
    return request.app.state.desk


TheDesk = Annotated[Desk, Depends(_desk)]


async def _known_job(id: str, desk: TheDesk) -> Job:
    return desk.jobs[id]


async def _new_job(order: Annotated[Order, Query()], request: Request, desk: TheDesk) -> Job:
    return await desk.accept(order, request)


KnownJob = Annotated[Job, Depends(_known_job)]
UPLOAD = {"requestBody": {"required": True} | _file("application/octet-stream")}


@api.get("/options")
async def options(desk: TheDesk) -> Options:
    """What a job may ask for."""
    most = desk.jobs.limits.upload_bytes
    return Options(models=desk.menu, formats=FORMATS, max_upload_bytes=most)


@api.post(
    "/restore", openapi_extra=UPLOAD, response_class=Response, responses={200: _file("image/*")}
)
async def restore(
    job: Annotated[Job, Depends(_new_job)], request: Request, desk: TheDesk
) -> Response:
    """Send a picture as the body, and get its result in the same request. Nothing is kept."""
    hang_up = asyncio.ensure_future(request.receive())  # all that can follow the body
    hang_up.add_done_callback(lambda _: desk.jobs.remove(job))
    return await result(job)


@api.post("/jobs", status_code=202, openapi_extra=UPLOAD)
async def start_job(job: Annotated[Job, Depends(_new_job)]) -> Status:
    """Send a picture as the body, and get a job to follow."""
    return Status.of(job)


@api.get("/jobs/{id}")
async def status(job: KnownJob, wait: Annotated[float, Query(ge=0, le=60)] = 0) -> Status:
    """How far a job has come. With `wait`, the answer waits that many seconds for it to end."""
    await job.wait(wait)
    return Status.of(job)


@api.delete("/jobs/{id}", status_code=204)
async def remove_job(job: KnownJob, desk: TheDesk) -> None:
    """Cancel a job, and delete its files."""
    desk.jobs.remove(job)


@api.get("/jobs/{id}/result", response_class=Response, responses={200: _file("image/*")})
async def result(job: KnownJob) -> Response:
    """Wait for the result: the file that the command would write."""
    return FileResponse(await job.result(), filename=job.result_name)


@api.get("/jobs/{id}/{side}.png", response_class=Response, responses={200: _file("image/png")})
async def view(
    job: KnownJob,
    side: Literal["before", "after"],
    region: Annotated[Region, Query()],
    request: Request,
) -> Response:
    """A picture's first frame or a part of it, upright and in 8 bits, for a browser to show."""
    path = job.source if side == "before" else await job.result()
    async with request.app.state.painters:
        if await request.is_disconnected():  # the user has panned on
            return Response(status_code=204)
        try:
            png = await asyncio.to_thread(render, path, job.source, region)
        except Exception as error:
            raise UnveilError(job.in_own_names(explain(error))) from error
    return Response(png, media_type="image/png")


@api.get("/archive", response_class=Response, responses={200: _file("application/zip")})
async def archive(job: Annotated[list[str], Query()], desk: TheDesk) -> Response:
    """Wait for the results of several jobs, and get them as one ZIP. Repeat `job` for each."""
    jobs = [desk.jobs[id] for id in dict.fromkeys(job)]
    files = [(each.result_name, await each.result()) for each in jobs]
    headers = {"Content-Disposition": 'attachment; filename="unveil.zip"'}
    return StreamingResponse(zipped(files), headers=headers, media_type="application/zip")


async def _problem(request: Request, error: Exception) -> Response:
    detail = str(error)
    if isinstance(error, RequestValidationError):
        detail = "; ".join(f"{each['loc'][1]}: {each['msg']}" for each in error.errors())
    code = error.status if isinstance(error, Refusal) else 422
    return JSONResponse({"detail": detail}, code, {"Retry-After": "1"} if code == 503 else None)


def create_app(desk: Desk, token: str | None) -> FastAPI:
    app = FastAPI(
        title="unveil",
        version=__version__,
        summary="Enlarge pictures, and clear them of haze and rain.",
        docs_url=None,  # these two pages load their scripts from another site
        redoc_url=None,
        exception_handlers={UnveilError: _problem, RequestValidationError: _problem},
    )
    app.state.desk = desk
    app.state.painters = asyncio.Semaphore(2)  # each may hold a decoded picture
    app.add_middleware(Guard, token=token)
    app.include_router(api)
    mimetypes.add_type("text/javascript", ".js")  # Windows' registry may say otherwise
    app.mount("/", StaticFiles(directory=Path(__file__).with_name("static"), html=True))
    return app
