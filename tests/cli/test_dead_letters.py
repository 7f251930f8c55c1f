import json

from tests.support.streams import START, creative, impression


def test_dead_letters_are_grouped_mended_and_sent_again(pipeline, tmp_path):
    pipeline.worker()
    pipeline.produce(
        [impression(1, "a", "noon"), impression(2, "a", "noon"), ("creatives", {"creative_id": "a"}), creative("b")]
    )
    pipeline.settle({"b": (0, 0, 0)})
    assert "noon" not in pipeline.run("dead-letters").stdout
    groups = pipeline.run("dead-letters", "group").stdout.splitlines()[1:]
    assert [(line.split()[0], "timestamp" in line) for line in groups] == [("2", True), ("1", False)]

    file = tmp_path / "letters.jsonl"
    file.write_text(pipeline.run("dead-letters", "list", "--format", "jsonl").stdout)
    assert "line 1" in pipeline.run("dead-letters", "resend", file, status=2).stderr
    letters = list(map(json.loads, file.read_text().splitlines()))
    for letter in letters:
        letter["value"] = json.loads(letter["value"]) | {"timestamp": START, "title": "直した"}
    file.write_text("\n".join(map(json.dumps, letters)))
    pipeline.run("dead-letters", "resend", file)
    pipeline.settle({"a": (2, 0, 0)})
    assert len(pipeline.dead_letters()) == 3
