"""`kikime scores`."""

import sys
import time
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import click

from schemas.errors import UserError
from workers.cli.options import KAFKA, settings_options
from workers.settings import Settings

if TYPE_CHECKING:
    from schemas.scores import Rate, Score
    from workers.ranking import Ranked

_FOLLOW_EVERY = 1.0


@click.command()
@click.option("--format", "form", type=click.Choice(["table", "jsonl", "csv"]), default="table", show_default=True)
@click.option("--campaign", multiple=True, help="Only this campaign; may be repeated.")
@click.option("--genre", multiple=True, help="Only this genre; may be repeated.")
@click.option(
    "--gender", "--target-gender", multiple=True, type=click.Choice(["all", "female", "male"]), help="Only this target."
)
@click.option("--top", type=click.IntRange(1), help="Only the best N.", metavar="N")
@click.option("--follow", is_flag=True, help="Go on to print scores as they change.")
@settings_options(*KAFKA)
def scores(
    settings: Settings,
    form: str,
    campaign: Sequence[str],
    genre: Sequence[str],
    gender: Sequence[str],
    top: int | None,
    follow: bool,
) -> None:
    """Print the latest score of every creative, best first."""
    from workers.ranking import rank, write_ranking_csv

    def is_wanted(score: Score) -> bool:
        filters = ((campaign, score.campaign_id), (genre, score.genre), (gender, score.target_gender))
        return all(not wanted or value in wanted for wanted, value in filters)

    stdout = click.get_binary_stream("stdout")
    redraw = follow and form == "table" and sys.stdout.isatty()

    def views() -> Iterator[list[Ranked]]:
        for latest, changed in _readings(settings, follow):
            ranking = [ranked for ranked in rank(latest.values()) if is_wanted(ranked.score)][:top]
            yield ranking if redraw else [ranked for ranked in ranking if ranked.score.creative_id in changed]

    if form == "csv":
        write_ranking_csv((ranked for view in views() for ranked in view), stdout, live=follow)
        return
    for view in views():
        if form == "jsonl":
            stdout.writelines(ranked.json() + b"\n" for ranked in view)
            stdout.flush()
        elif redraw:
            import shutil

            click.clear()
            click.echo(leaderboard(view[: shutil.get_terminal_size().lines - 3]))
        elif view:
            click.echo(leaderboard(view))
        elif not follow:
            click.echo("No scores match." if campaign or genre or gender else "There are no scores yet.", err=True)


def leaderboard(ranking: Sequence[Ranked]) -> str:
    from workers.cli.printing import shortened, table_text

    header = ("Score", "Best", "CTR % (90%)", "CVR % (90%)", "Impressions", "Creative", "Campaign", "Title")
    rows = []
    for score, probability_best, wins_clicks_only in ranking:
        flags = "[worn out] " * score.worn_out + "[clicks only] " * wins_clicks_only
        shown = score.lifetime.impressions if score.lifetime else score.counts.impressions
        numbers = (
            f"{score.score:.2f}",
            f"{probability_best:.0%}",
            _interval(score.ctr),
            _interval(score.cvr),
            f"{shown:,}",
        )
        rows.append((*numbers, score.creative_id, shortened(score.campaign_id, 24), flags + shortened(score.title, 60)))
    return table_text(header, rows, right=range(5))


def _interval(rate: Rate | None) -> str:
    return f"{100 * rate.mean:.2f} ({100 * rate.low:.2f}-{100 * rate.high:.2f})" if rate else "-"


def _readings(settings: Settings, follow: bool) -> Iterator[tuple[dict[str, Score], set[str]]]:
    """Every creative's score, and which have changed since the last reading."""
    import msgspec

    from workers.broker.plain import latest_by_key, read_topic
    from workers.ranking import read_score

    topic, latest = settings.topic("scores"), {}

    def take(values: dict[bytes, bytes | None]) -> set[str]:
        try:
            for key, value in values.items():
                if value:
                    latest[key.decode()] = read_score(value)
                else:
                    latest.pop(key.decode(), None)
        except msgspec.DecodeError, UnicodeError, AttributeError:
            raise UserError(f"topic {topic} holds messages that are not scores; check KIKIME_SCORES_TOPIC") from None
        return {key.decode() for key in values}

    batches = read_topic(settings, topic, follow)
    yield latest, take(latest_by_key(batches))
    changed, shown_at = set(), time.monotonic()
    for records in batches:
        changed |= take({record.key: record.value for record in records})
        if changed and time.monotonic() - shown_at > _FOLLOW_EVERY:
            yield latest, changed
            changed, shown_at = set(), time.monotonic()
