"""What the HTTP API takes and gives. The OpenAPI description is made from these."""

from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field

from unveil.settings import Task
from unveil.web.jobs import Job, State
from unveil.web.names import command_line


class Order(BaseModel):
    """The settings mean what the command's options of the same names do."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    name: str = Field("picture", max_length=255, description="The file's name; never a path.")
    task: list[Task] = Field(["upscale"], description="Repeat it for a chain, in order.")
    model: list[str] = Field([], description="One of /api/options; repeat it for a chain.")
    scale: float | None = None
    width: int | None = None
    height: int | None = None
    long_side: int | None = None
    strength: float = 1
    format: str | None = None
    quality: int | None = None
    strip: bool = False


class Region(BaseModel):
    """A part of an upright picture, in its own pixels."""

    left: int = Field(0, ge=0)
    top: int = Field(0, ge=0)
    width: int | None = Field(None, ge=1, description="By default, up to the edge.")
    height: int | None = Field(None, ge=1, description="By default, up to the edge.")
    size: int = Field(
        2560, ge=1, le=4096, description="It is shrunk by a whole factor to fit this."
    )


class Options(BaseModel):
    models: Annotated[dict[str, list[str]], Field(description="By task, with the default first.")]
    formats: list[str]
    max_upload_bytes: int


class Size(BaseModel):
    height: int
    width: int


class Status(BaseModel):
    id: str
    name: str
    state: State
    progress: float = Field(description="From 0 to 1.")
    error: str | None
    notes: list[str] = Field(description="What the result could not carry over.")
    command: str = Field(description="The command line that writes the same file.")
    before: Size
    after: Size
    bytes: int = Field(description="The result's size, once it is done.")
    seconds: float = Field(description="How long the work took, once it is done.")

    @classmethod
    def of(cls, job: Job) -> Status:
        sizes = job.before, job.settings.result_size(*job.before)
        before, after = (Size(height=height, width=width) for height, width in sizes)
        return cls(
            id=job.id,
            name=job.name,
            state=job.state,
            progress=job.progress,
            error=job.error,
            notes=job.notes,
            command=command_line(job.settings, job.name),
            before=before,
            after=after,
            bytes=job.result_bytes,
            seconds=job.seconds,
        )


class Problem(BaseModel):
    detail: str = Field(description="One line: the cause, then the remedy.")
