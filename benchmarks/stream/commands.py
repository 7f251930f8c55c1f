"""Each command that needs a server, at a usual size and at ten times that, as a whole process. Simulated data.

python -m benchmarks.stream.commands
"""

import statistics
import time
from pathlib import Path

import msgspec
import polars as pl

from benchmarks.stream.rig import Rig, open_rig
from benchmarks.stream.workloads import TYPICAL, Workload
from model.simulation.ads import simulate_ads
from tests.support.accounts import write_report
from tests.support.pipeline import kikime
from tests.support.waiting import wait_for
from workers.settings import EVENTS

CREATIVES, MESSAGES, LETTERS = 10_000, 100_000, 1000


def write_messages(directory: Path, workload: Workload) -> list[Path]:
    files = {role: (directory / f"{role}.jsonl").open("wb") for role in EVENTS}
    for role, value in workload.messages():
        files[role].write(value + b"\n")
    for file in files.values():
        file.close()
    return [Path(file.name) for file in files.values()]


def write_log(path: Path, rows: int) -> Path:
    """In Avazu's 24 columns, with a click in six rows."""
    row = pl.int_range(rows)
    numbers = {"click": row % 6 // 5, "hour": 14102100 + row * 24 // rows, "C14": row.hash(1) % 1000}
    numbers |= {"C15": pl.lit(320), "C16": pl.lit(50), "id": row.hash(2)}
    labels = "C1 banner_pos site_id site_domain site_category app_id app_domain app_category device_id device_ip"
    labels += " device_model device_type device_conn_type C17 C18 C19 C20 C21"
    others = {name: row.hash(seed) % (rows if name == "device_ip" else 500) for seed, name in enumerate(labels.split())}
    pl.select(**numbers, **others).write_csv(path)
    return path


def time_commands(rig: Rig, scale: int) -> dict[str, float]:
    pipeline, folder, seconds = rig.deployment(), rig.directory, {}

    def timed(name: str, *arguments: object, **settings: object) -> str:
        began = time.perf_counter()
        output = pipeline.run(*arguments, **settings).stdout
        seconds[name] = time.perf_counter() - began
        return output

    report = write_report(folder / "report.csv", simulate_ads(CREATIVES * scale))
    timed(f"creatives import, {CREATIVES:,} rows", "creatives", "import", report)
    timed(f"send, {MESSAGES:,} lines of JSON", "send", *write_messages(folder, Workload(TYPICAL, MESSAGES * scale)))
    timed(f"send, {MESSAGES:,} rows of a log", "send", write_log(folder / "log.csv", MESSAGES * scale))
    pipeline.produce(("clicks", {"impression_id": number}) for number in range(LETTERS * scale))
    with pipeline:
        worker = pipeline.worker()
        wait_for(pipeline.is_rested, 900, every=1)
        worker.stop()
    for form in ("table", "jsonl", "csv"):
        assert timed(f"scores, {CREATIVES:,} as {form}", "scores", "--format", form).count("\n") >= CREATIVES * scale
    timed(f"dead-letters group, {LETTERS:,}", "dead-letters", "group")
    letters = timed(f"dead-letters list, {LETTERS:,}", "dead-letters", "list", "--format", "jsonl").splitlines()
    mended = (msgspec.json.decode(line) | {"value": '{"impression_id": 1, "timestamp": 1}'} for line in letters)
    (folder / "mended.jsonl").write_bytes(msgspec.json.Encoder().encode_lines(mended))
    timed(f"dead-letters resend, {LETTERS:,}", "dead-letters", "resend", folder / "mended.jsonl")
    timed("models list", "models", "list")
    timed("users erase, from all of that", "users", "erase", "--user-id", "user-000000001")
    timed("state export, of all of that", "state", "export", folder / "state.gz")
    timed("state restore", "state", "restore", folder / "state.gz", prefix=f"restored-{scale}")
    return seconds


def time_help() -> float:
    began = time.perf_counter()
    kikime("--help")
    return time.perf_counter() - began


def main() -> None:
    print(f"kikime --help: {statistics.median(time_help() for _ in range(9)):.2f} s")
    with open_rig() as rig:
        usual, large = (time_commands(rig, scale) for scale in (1, 10))
    print(f"{'Seconds':40}{'1x':>7}{'10x':>7}")
    for name in usual:
        print(f"{name:40}{usual[name]:7.2f}{large[name]:7.2f}")


if __name__ == "__main__":
    main()
