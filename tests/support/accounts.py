"""Simulated ad accounts, as files."""

import csv

import msgspec

from model.simulation.ads import simulate_ads, simulate_totals

COLUMNS = ("creative_id", "campaign_id", "title", "description", "genre", "target_gender", "conversion_goal")


def write_report(path, ads, impressions=3000, seed=0):
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow((*COLUMNS, "impressions", "clicks", "conversions"))
        for creative, totals in simulate_totals(ads, impressions, seed):
            writer.writerow((*(getattr(creative, name) for name in COLUMNS), *msgspec.structs.astuple(totals)))
    return path


def import_ads(pipeline, count, seed=0, *options):
    ads = simulate_ads(count, seed, prefix=f"s{seed}-")
    pipeline.run(
        "creatives", "import", write_report(pipeline.directory / f"report-{seed}.csv", ads, seed=seed), *options
    )
    return ads
