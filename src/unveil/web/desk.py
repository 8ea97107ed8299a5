"""Turns an order and its upload into a queued job."""

import asyncio
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from starlette.requests import ClientDisconnect, Request

from unveil.engine.chain import Chain
from unveil.errors import UnveilError, UsageError, explain
from unveil.models import catalogue
from unveil.settings import Settings
from unveil.web.jobs import Job, Jobs
from unveil.web.limits import Refusal
from unveil.web.names import plain_name
from unveil.web.schema import Order


class Desk:
    """`models` are offered beside the shipped ones, and `machine` has settings for every job."""

    def __init__(self, jobs: Jobs, models: Sequence[str], machine: Mapping[str, Any]) -> None:
        Settings.of("upscale", **machine)  # a wrong option stops the server, not each job
        self.jobs, self.machine = jobs, machine
        self.menu = {task: [name] for task, name in catalogue.DEFAULTS.items()}
        for name in [*(model.name for model in catalogue.shipped()), *models]:
            if name not in (offered := self.menu[catalogue.load(name).task]):
                offered.append(name)

    def settings(self, order: Order) -> Settings:
        # Any other name would be taken for a file on this computer.
        offered = [name for task in order.task for name in self.menu[task]]
        for name in order.model:
            if name not in offered:
                raise UsageError(f"There is no model {name!r}; choose from {', '.join(offered)}.")
        rest = order.model_dump(exclude={"name", "task", "model"})
        settings = Settings.of(order.task, order.model, **rest, **self.machine)
        Chain(settings)  # refuses two models for one task
        models = (name for name in order.model if name not in catalogue.DEFAULTS.values())
        return replace(settings, models=tuple(models))  # for a shorter command line

    async def accept(self, order: Order, request: Request) -> Job:
        """Whatever can be refused without the body is refused before any of it is stored."""
        name, settings, limits = plain_name(order.name), self.settings(order), self.jobs.limits
        limits.check_upload(name, int(request.headers.get("content-length", 0)))
        with self.jobs.admit(name, settings) as job:
            await self._receive(job, request)
            try:
                await asyncio.to_thread(job.examine, limits)
            except Refusal:
                raise
            except Exception as error:
                raise UnveilError(job.in_own_names(explain(error))) from error
        return job

    async def _receive(self, job: Job, request: Request) -> None:
        limits, chunks = self.jobs.limits, request.stream()
        try:
            with job.source.open("wb") as file:
                while chunk := await asyncio.wait_for(anext(chunks, b""), limits.upload_pause):
                    job.upload_bytes += len(chunk)
                    limits.check_upload(job.name, job.upload_bytes)
                    file.write(chunk)
        except (TimeoutError, ClientDisconnect) as error:
            raise Refusal(408, f"{job.name} stopped arriving; send it again.") from error
        except OSError as error:
            raise Refusal(507, job.in_own_names(explain(error))) from error
