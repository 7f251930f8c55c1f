import pytest

from schemas.creatives import Totals
from schemas.errors import UserError

COUNTED = "title;impressions;clicks;conversions\n"
DATED = "Day;Ad ID;title;impressions;clicks\n"


def totals(table):
    return [row.totals for row in table.rows]


def titles(table):
    return [row.creative.title for row in table.rows]


def ids(table):
    return {row.creative.title + row.creative.target_gender: row.creative.creative_id for row in table.rows}


def test_headlines_are_joined_in_their_order_without_empty_ones(read):
    table = read("Headline 10,Headline 2,Headline 1,Headline 1 position,説明文2,説明文1\nC, --,A,1,E,D\n")
    assert (table.rows[0].creative.title, table.rows[0].creative.description) == ("A C", "D E")


def test_any_header_can_be_mapped_and_a_known_one_turned_off(read):
    columns = {"title": ["Tag", "Slogan"], "impressions": "Views", "clicks": "Taps", "target_gender": ""}
    (row,) = read("Slogan,Tag,title,Views,Taps,Gender\nB,A,unused,100,3,robots\n", columns).rows
    assert (row.creative.title, row.creative.target_gender, row.totals) == ("A B", "all", Totals(100, 3, None))


@pytest.mark.parametrize(
    ("content", "columns", "problem"),
    [
        ("Slogan,Views\nA,1\n", {}, "--column title=HEADER; the columns are 'Slogan', 'Views'"),
        ("title\nA\n", {"clicks": "Taps"}, "no column 'Taps' for clicks"),
        ("title\nA\n", {"taps": "title"}, "'taps' is not one of"),
        ("title,impressions,Clicks,clicks\nA,5,1,2\n", {}, "two columns are called"),
        ("title,Gender\nA,robots\n", {}, "row 2: target_gender is 'robots'"),
        ("Ad ID,title\n9.00E+18,A\n", {}, "row 2: creative_id is '9.00E\\+18', an id that a spreadsheet has rounded"),
    ],
)
def test_a_doubtful_column_is_refused(read, content, columns, problem):
    with pytest.raises(UserError, match=problem):
        read(content, columns)


def test_the_account_names_columns_and_rows_as_a_spreadsheet_shows_them(read):
    table = read("Q4 report\nAd ID,Headline,Impr.,Clicks,CTR\n1,A,10,1,10%\n\n2,,5,0,0%\nTotal,,15,1,7%\n")
    assert list(table.account.lines()) == [
        "Columns used: creative_id = 'Ad ID', title = 'Headline', impressions = 'Impr.', clicks = 'Clicks'",
        "Columns not used: 'CTR'",
        "Left out row 4: empty",
        "Left out row 6: a total of other rows",
        "Left out row 5: no title",
    ]


def test_impressions_without_clicks_are_not_dropped_in_silence(read):
    table = read("title,impressions,Taps\nA,10,1\n")
    assert totals(table) == [None]
    assert "--column clicks=HEADER" in table.account.notes[0]


def test_made_ids_depend_on_campaign_and_text_alone(read):
    rows = ["spring,A,女性,10,1", "spring,A,male,20,2", "spring,B,,30,3"]
    header = "Campaign,title,Gender,impressions,clicks\n"
    first, later = read(header + "\n".join(rows)), read(header + "\n".join(rows[::-1]).replace("0,", "00,"))
    assert ids(first) == ids(later)
    assert len(set(ids(first).values())) == 3
    assert ids(read(header + "autumn,B,,30,3"))["Ball"] != ids(first)["Ball"]


def test_a_made_id_is_the_same_in_every_release(read):
    table = read(
        "Campaign,title,description\n春の新作,通勤が楽しくなる①秒パズル,すきま時間に遊べる無料ゲーム、今だけ限定アイテム付き"
    )
    assert table.rows[0].creative.creative_id == "ad-5ffada967d2037d7"


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        ("1,234,567;1,200;2.5", Totals(1234567, 1200, 2.5)),
        ("1.234.567;1.200;2,5", Totals(1234567, 1200, 2.5)),
        ("1\u00a0234;１２;3件", Totals(1234, 12, 3)),
        ("12,34,567;12.0;0", Totals(1234567, 12, 0)),
        ("100;2;7.25", Totals(100, 2, 7.25)),
        ("100;--;--", Totals(100, 0, None)),
        ("100;2;n/a", Totals(100, 2, None)),
        ("1;2;0", Totals(1, 1, 0)),
        (";;", None),
    ],
)
def test_counts_are_read_however_they_are_written(read, cells, expected):
    assert totals(read(f"{COUNTED}A;{cells}\n")) == [expected]


def test_a_blank_is_zero_only_in_a_column_that_never_writes_zero(read):
    assert totals(read(COUNTED + "A;10;;\nB;10;2;1\n"))[0] == Totals(10, 0, 0)
    assert totals(read(COUNTED + "A;10;1;\nB;10;2;0\n"))[0] == Totals(10, 1, None)


@pytest.mark.parametrize(
    ("cells", "problem"),
    [
        ("-5;0;0", "impressions is '-5'"),
        ("10.5;0;0", "impressions is '10.5', not a whole number"),
        ("1e20;0;0", "impressions is '1e20'"),
        ("10;about 3;0", "clicks is 'about 3'"),
        ("10;;0", "clicks is missing"),
        ("10;500;0", "500 clicks cannot come from 10 impressions"),
        ("5000;9;1.250", "conversions '1.250' can be read two ways"),
    ],
)
def test_a_count_that_cannot_be_right_is_refused_with_its_row(read, cells, problem):
    with pytest.raises(UserError, match=f"row 3: {problem}"):
        read(f"{COUNTED}A;10;0;0\nB;{cells}\n")


def test_the_decimal_option_settles_a_doubt(read):
    assert [totals(read(COUNTED + "A;5000;9;1.250\n", decimal=mark))[0].conversions for mark in ".,"] == [1.25, 1250]


def test_a_total_is_left_out_but_an_ad_called_total_is_not(read):
    assert titles(read(COUNTED + "Total: Gym;7;1;0\nB;20;2;0\nC;5;0;0\n合計;32;3;0\n")) == ["Total: Gym", "B", "C"]


def test_days_add_up_without_their_subtotal_or_a_row_pasted_twice(read):
    rows = "2027-01-01;1;A;10;1\n2027-01-02;1;A;10;1\n2027-01-02;1;A;10;1\nTotal;1;A;20;2\n"
    assert totals(read(DATED + rows)) == [Totals(20, 2)]


def test_rows_split_by_gender_add_up_to_a_creative_for_all(read):
    (row,) = read("Ad ID,title,Gender,impressions,clicks\n1,A,Female,10,1\n1,A,Male,10,1\n").rows
    assert (row.creative.target_gender, row.totals) == ("all", Totals(20, 2))


def test_two_different_counts_for_one_day_are_refused(read):
    with pytest.raises(UserError, match="row 3: '1' has other counts for '2027-01-01'"):
        read(DATED + "2027-01-01;1;A;10;1\n2027-01-01;1;A;12;1\n")


@pytest.mark.parametrize(
    ("earlier", "later"),
    [
        ("2026-12-31", "2027-01-02 00:00:00"),
        ("2026/9/30", "2026/10/1(木)"),
        ("2026年9月30日", "2026年10月1日"),
        ("20261231", "20270102"),
        ("30/11/2026", "01/12/2026"),
        ("12/31/26", "1/2/27"),
        ("31.12.2026", "02.01.2027"),
        ("Thu, Dec 31, 2026", "Sat, Jan 2, 2027"),
        ("December 2026", "January 2027"),
        ("2026年9月", "2026年10月"),
        ("46387", "46389"),
    ],
)
def test_an_edited_ad_keeps_the_results_of_its_latest_text(read, earlier, later):
    rows = [f"{later};1;New;10;1", f"{earlier};1;Old;500;9"]
    for table in (read(DATED + "\n".join(rows)), read(DATED + "\n".join(rows[::-1]))):
        assert (titles(table), totals(table)) == (["New"], [Totals(10, 1)])


def test_an_edit_is_refused_when_the_dates_can_be_ordered_two_ways(read):
    with pytest.raises(UserError, match="shows which is later"):
        read(DATED + "01/02/2027;1;A;10;1\n02/01/2027;1;B;10;1\n")


def test_counts_that_only_rise_are_not_added_up_unasked(read):
    content = DATED + "".join(f"2027-01-{day:02};1;A;{day * 100};{day}\n" for day in range(1, 13))
    with pytest.raises(UserError, match="--counts cumulative"):
        read(content)
    assert totals(read(content, counts="cumulative")) == [Totals(1200, 12)]
    assert totals(read(content, counts="daily")) == [Totals(7800, 78)]


def test_a_day_with_clicks_but_unknown_conversions_leaves_the_sum_unknown(read):
    content = "Day;title;impressions;clicks;conversions\n2027-01-01;A;10;2;1\n2027-01-02;A;10;{};n/a\n"
    assert [totals(read(content.format(clicks)))[0].conversions for clicks in (0, 3)] == [1, None]
