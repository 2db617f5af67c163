"""`downslope schedule`."""

from typing import Any

from downslope.cli import tell_failure
from downslope.config.jobs import anchored, find_jobs
from downslope.config.settings import Settings
from downslope.errors import InputError
from downslope.flows.server import DEFAULT_PORT, Server, free_port, users_server
from downslope.flows.tracking import quieten_prefect
from downslope.wording import printable


def main(options: dict[str, Any]) -> int:
    port = options.pop("port", None)
    jobs = [anchored(job) for job in find_jobs(options.pop("source"), options)]
    if any(job.accept for job in jobs):
        raise InputError("--accept is for one run. On a schedule it would let every collapsed input replace the model.")
    quieten_prefect()
    server = None if users_server() else Server(_port(port), full=True).launch()
    try:
        from downslope.flows.deployments import schedule_of
        from downslope.flows.schedule import serve

        for job in jobs:
            schedule_of(job)
        # A job whose source is amiss is still served beside sound ones: the source may be mended by its next run.
        if not sum(_loads(job) for job in jobs):
            return InputError.status
        serve(jobs, server, lambda line: print(printable(line), flush=True))
    except (KeyboardInterrupt, SystemExit):
        print("Stopped.")
        return 0
    finally:
        if server:
            server.stop()


def _port(wanted: int | None) -> int:
    choices = [DEFAULT_PORT, 0] if wanted is None else [wanted]
    if port := next(filter(None, map(free_port, choices)), None):
        return port
    raise InputError(f"Port {wanted} is in use, or not allowed. Choose another with --port.")


def _loads(settings: Settings) -> bool:
    from downslope import stages
    from downslope.cleaning.proposal import find_roles

    try:
        with stages.unrecorded(settings) as job:
            find_roles(stages.load(job), settings)
    except InputError as error:
        tell_failure(error, settings.name or "")
        return False
    return True
