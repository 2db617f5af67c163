"""A flow of six tasks that do nothing, on stock Prefect: what any tracked run would cost without Downslope."""

from prefect import flow, task


@task
def nothing(step: int) -> int:
    return step


@flow
def empty() -> list[int]:
    return [nothing(step) for step in range(6)]


if __name__ == "__main__":
    empty()
