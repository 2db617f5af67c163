"""Starts the due runs of a job's deployment, one at a time.

Prefect's own runner treats every run alike. Here a scheduled run is skipped while the job is busy, a manual one
waits its turn, and of the runs missed during a stop only the last is made up.
"""

import subprocess
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from uuid import UUID

from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas.filters import DeploymentFilter, FlowRunFilter
from prefect.client.schemas.responses import SetStateStatus
from prefect.states import Cancelled, Crashed, Pending

from downslope.config.settings import Settings
from downslope.flows import tether
from downslope.runs.identity import is_running


@dataclass
class Dispatcher:
    client: SyncPrefectClient
    job: Settings
    deployment: UUID
    name: str
    environment: Mapping[str, str]
    say: Callable[[str], None]
    running: tuple[UUID, subprocess.Popen[bytes]] | None = None

    def clear_stale(self) -> None:
        """Runs that a killed schedule left as running."""
        unfinished = FlowRunFilter.model_validate({"state": {"type": {"any_": ["PENDING", "RUNNING", "CANCELLING"]}}})
        own = DeploymentFilter.model_validate({"id": {"any_": [self.deployment]}})
        for run in self.client.read_flow_runs(flow_run_filter=unfinished, deployment_filter=own):
            self.client.set_flow_run_state(run.id, Crashed(message="Its schedule stopped during the run."), force=True)

    def step(self) -> None:
        self._follow()
        due = self.client.get_scheduled_flow_runs_for_deployments([self.deployment], datetime.now(UTC))
        due.sort(key=lambda run: run.expected_start_time or datetime.now(UTC))
        manual, scheduled = ([run.id for run in due if run.auto_scheduled is auto] for auto in (False, True))
        chosen = None
        if due and not self.running:
            chosen = manual[0] if manual else None if is_running(self.job) else scheduled[-1]
        for run in set(scheduled) - {chosen}:
            why = "A later run stands in for it." if chosen else "The last run was still going."
            self.client.set_flow_run_state(run, Cancelled(name="Skipped", message=why), force=True)
        if chosen and self.client.set_flow_run_state(chosen, Pending()).status == SetStateStatus.ACCEPT:
            environment = {**self.environment, "PREFECT__FLOW_RUN_ID": str(chosen)}
            self.running = chosen, tether.spawn("prefect.engine", environment=environment, log=subprocess.DEVNULL)

    def _follow(self) -> None:
        if not self.running:
            return
        run, child = self.running
        ended = child.poll() is not None
        state = self.client.read_flow_run(run).state
        if state and state.is_cancelling():
            tether.release(child)
            self.client.set_flow_run_state(run, state := Cancelled(message="Cancelled by hand."), force=True)
        elif not ended:
            return
        if not (state and state.is_final()):
            self.client.set_flow_run_state(
                run, state := Crashed(message=f"Its process ended with status {child.returncode}."), force=True
            )
        tether.release(child)
        self.running = None
        detail = (state.message or "").removeprefix("Flow run encountered an exception: ").partition("Error: ")
        self.say(f"{self.name}: {state.name}" + ("" if state.is_completed() else f". {detail[2] or detail[0]}"))

    def halt(self) -> None:
        if self.running:
            tether.release(self.running[1])

    def pause(self) -> None:
        """Keeps runs from piling up while nothing serves them."""
        self.clear_stale()
        self.client.pause_deployment(self.deployment)
