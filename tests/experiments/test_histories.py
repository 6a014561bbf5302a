"""Hand histories: writing, reading and `ferbl replay`."""

import dataclasses
import json
import re
import tracemalloc
from pathlib import Path

import pytest

from commands import ferbl
from ferbl_env import Game, InputError, Rules
from ferbl_env.cards import NAMES
from ferbl_experiments.histories import page
from ferbl_experiments.histories.choosing import checked_hands
from ferbl_experiments.histories.hands import Hand, header_line, record_hand, writing_hands
from ferbl_experiments.histories.reading import MAX_LINE, read_hands
from ferbl_experiments.histories.replay import replay_hand
from ferbl_experiments.histories.story import tell
from ferbl_experiments.histories.text import story_lines
from recorded import CARRYING, PLAYERS, RULES, SHOWDOWN, TEXT, history_text, random_hands

SAMPLE = Path(__file__).parents[1] / "samples" / "v2" / "hands.jsonl"
VARIANTS = [
    Rules.preset(preset, players=players, **options)
    for players in (2, 3, 5, 8)
    for preset, options in [
        ("czech", {}),
        ("austrian", {"ties": "split", "deals": 3}),
        ("hungarian", {}),
    ]
]


@pytest.fixture
def file(tmp_path):
    (tmp_path / "hands.jsonl").write_text(TEXT)
    return tmp_path / "hands.jsonl"


def read(file):
    warnings = []
    return [entry.hand for entry in read_hands(file, warnings.append)], warnings


def refusal(line):
    outcome = ferbl(line)
    assert outcome.status == 2
    assert outcome.err.count("\n") == 1
    return outcome.err


def test_a_known_history_is_printed(file):
    assert ferbl(f"replay {file}").out.splitlines()[2:] == [
        "Hand 1: episode 0, deal 1 of 3",
        "  seat 0  Anna     Ah Kh              -1",
        "  seat 1  Bedřich  7h 8b              -1",
        "  seat 2  Cilka    Oh Uh              -1",
        "  deal           Two cards each",
        "  entry          Anna: forced viso, Bedřich: pass, Cilka: pass, Bedřich: penalty, "
        "Cilka: penalty",
        "  result         The pot of 3 is carried to the next deal, because too few seats came in",
        "",
        "Hand 2: episode 0, deal 2 of 3",
        "  seat 0  Anna     7h Kb 7l 7a  three sevens              +6",
        "  seat 1  Bedřich  Ah Kh 9h 8b  three of a suit (30)      -3",
        "  seat 2  Cilka    Oa 8l                                   0",
        "  deal           Two cards each, 3 carried over",
        "  entry          Bedřich: forced viso, Cilka: pass, Anna: viso",
        "  on two cards   Bedřich: check",
        "  on four cards  Bedřich: bet 2, Anna: call 2",
        "  result         The pot of 9 goes to Anna, with three sevens",
        "",
        "Checked 2 hands.",
    ]


def test_the_stored_sample_replays():
    result = ferbl(f"replay {SAMPLE} --json").json
    stored = [json.loads(line) for line in SAMPLE.read_text().splitlines()]
    hands = [fields for fields in stored if "format" not in fields]
    assert (result["checked"], result["warnings"]) == (len(hands), [])
    for story, fields in zip(result["hands"], hands, strict=True):
        assert [seat["reward"] for seat in story["seats"]] == fields["rewards"]
    assert [entry.hand.as_dict() for entry in read_hands(SAMPLE)] == hands
    assert stored[0].keys() <= json.loads(header_line(RULES, 0)).keys()


@pytest.mark.parametrize("rules", VARIANTS, ids=str)
def test_each_hand_replays_alone_and_records_itself(rules):
    for hand in random_hands(rules, 6, passing=0.8):
        assert Hand.from_dict(json.loads(hand.line())) == hand
        replay = replay_hand(rules, hand)
        assert record_hand(replay.table, 0, hand.episode, hand.players, hand.rewards) == hand
        story = tell(replay, 1)
        paid = rules.ante * rules.players + sum(step.paid for step in story.steps)
        assert story.steps[-2].pot == story.steps[-1].pot == hand.carried + paid


@pytest.mark.parametrize("rules", VARIANTS, ids=str)
def test_a_seat_is_told_just_the_cards_that_the_game_shows_it(rules):
    rules = rules.replace(deals=1)
    for hand in random_hands(rules, 5, passing=0.6):
        game = Game(rules, cards=[hand.cards])
        for action in hand.actions:
            game.apply(action)
        for seat in range(rules.players):
            view, story = game.view(seat), tell(replay_hand(rules, hand), 1, seat)
            seen = set(view.cards).union(*view.face_up, *view.last_deal.shown)
            for told in (repr(story), " ".join(story_lines(story))):
                assert set(re.findall(r"\w+", told)) & set(NAMES) == seen
            for number, other in enumerate(story.seats):
                assert not other.value or number == seat or view.last_deal.shown[number]


def test_a_seat_s_page_does_not_depend_on_hidden_cards(file, tmp_path):
    """Not on a passed hand, its own undrawn cards, the order of shown cards, or the seed."""
    other = [
        dataclasses.replace(CARRYING, cards=("Aa Ka 9a 8a", "Tb Tl Th Ta", "Oh Uh 7l 8l")),
        dataclasses.replace(SHOWDOWN, cards=("7a 7l Kb 7h", "8b 9h Kh Ah", "Oa 8l 9a 9b")),
    ]
    results = []
    for text in (TEXT, history_text(RULES, other, seed=5)):
        file.write_text(text)
        line = f"replay {file} --seat 2 --hands 1-2"
        summary = ferbl(f"{line} --html {tmp_path}/page.html --overwrite --json").json
        results.append((summary, ferbl(line).out, (tmp_path / "page.html").read_text("utf-8")))
    assert results[0] == results[1]


@pytest.mark.parametrize(
    ("rules", "cards", "ending"),
    [
        ({}, "Ab Kb 7l 8a", "goes to Anna, with 21 points, as the first of equal hands"),
        (
            {"ties": "split"},
            "Ab Kb 7l 8a",
            "is split between Anna and Bedřich, with 21 points; 1 is shared by all",
        ),
        (
            {"all_check": "carry"},
            "Ab Kb 7l 8a",
            "is shared by all, because nobody bet on four cards",
        ),
        ({}, "Ab Kb 7b 8a", "goes to Bedřich, with 28 points"),
    ],
)
def test_how_a_hand_ended(rules, cards, ending):
    rules, hands = Rules(players=3, **rules), ("Ah Kh 7a 8l", cards, "7h 8b 9l Ta")
    game = Game(rules, cards=[hands])
    rewards = [game.apply(1) for _ in range(4)][-1]
    story = tell(replay_hand(rules, Hand(0, 0, 0, PLAYERS, hands, (1,) * 4, rewards)), 1)
    assert story.steps[-1].text == f"The pot of 3 {ending}"


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"actions": [0, 1, 1, 4, 1]}, "action 4 (raise 3) is not legal at move 4; seat 1 may"),
        ({"actions": [-1]}, "action -1 is outside"),
        ({"actions": [10**30]}, "is outside"),
        ({"actions": [0, 1, 1, 3]}, "unfinished: seat 0 is to act"),
        ({"actions": [0, 1, 1, 3, 1, 1]}, "over after 5 actions"),
        ({"actions": [0, True, 1, 3, 1]}, "actions must be a list of whole numbers"),
        ({"rewards": [-3, 6, 0]}, "seat 0 is recorded as -3, but the hand pays it 6"),
        ({"rewards": [6, -3, float("nan")]}, "rewards must be visos"),
        ({"rewards": [6, -3, 10**400]}, "rewards must be visos"),
        ({"rewards": [6, -3]}, "rewards lists 2 seats"),
        ({"cards": ["7h Kb 7l 7a", "Ah Kh 9h 8b", "Oa 8l Ab 7h"]}, "7h is repeated"),
        ({"cards": ["7h Kb 7l 7a", "Ah Kh 9h 8b", "Oa 8l Ab 2h"]}, "2h"),
        ({"cards": ["7h Kb 7l 7a", "Ah Kh 9h 8b", "Oa 8l"]}, "4 cards"),
        ({"carried": 4, "rewards": [7, -3, 0]}, "the deal before left 3"),
        ({"carried": 2**40}, "cannot leave more than"),
        ({"deal": 0}, "cannot leave anything"),
        ({"deal": 3}, "deal must be a whole number from 0 to 2"),
        ({"players": "Anna"}, "players must be a list"),
    ],
)
def test_a_wrong_hand_is_named_by_its_line(change, cause, file, tmp_path):
    wrong = json.dumps({**SHOWDOWN.as_dict(), **change})
    file.write_text(f"{history_text(RULES, [CARRYING])}\n{wrong}\n")
    message = refusal(f"replay {file} --html {tmp_path}/page.html")
    assert f"{file}, line 4: " in message
    assert cause in message
    assert not (tmp_path / "page.html").exists()


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "is empty"),
        (CARRYING.line(), "line 1: a hand history must begin"),
        (TEXT[:50], "line 1: a hand history must begin"),
        ("episode,deal\n0,0\n", "line 1: expected one JSON object a line"),
        ("[" * 5000, "line 1: expected one JSON object a line"),
        ("[1]", "line 1: expected a JSON object"),
        (TEXT.replace('"version":1', '"version":2'), "upgrade"),
        (TEXT.replace('"rules":1', '"rules":2'), "version 2 of the rules"),
        (TEXT.replace("ferbl-hands", "tournament"), "the format is 'tournament'"),
        (TEXT.replace('"ante"', '"anti"'), "line 1: unknown option 'anti'"),
        (TEXT.replace('"ranks":8', '"ranks":7'), "line 2: seat 0 holds 7b"),
        (TEXT.replace('"carried":0,', ""), "line 2: the hand has no 'carried'"),
        (TEXT.replace("-1]}", ""), "line 2: expected one JSON object"),
        (TEXT.replace('"carried":3,', '"carried":3,,'), "line 3: expected one JSON object"),
        (TEXT.replace("0]}", "0],}"), "line 3: expected one JSON object"),
        (TEXT + "x" * (MAX_LINE + 1), "line 4 is over the limit"),
        (TEXT.replace("\\u0159", "ř").encode("cp1250"), "line 2: it is not UTF-8"),
    ],
    ids=lambda value: repr(value[:30]),
)
def test_a_wrong_file_is_refused(content, cause, file):
    file.write_bytes(content if isinstance(content, bytes) else content.encode())
    assert cause in refusal(f"replay {file} --json")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r", "\n \n\n"])
@pytest.mark.parametrize("ends_in_newline", [True, False])
def test_files_as_people_save_and_join_them(encoding, newline, ends_in_newline, file):
    lines = TEXT.replace("\\u0159", "ř").splitlines()
    file.write_bytes((newline.join(lines) + newline * ends_in_newline).encode(encoding) * 2)
    assert read(file) == ([CARRYING, SHOWDOWN] * 2, [])


def test_files_as_other_tools_write_them(file):
    lines = [json.loads(line, parse_int=float) | {"note": "]}"} for line in TEXT.splitlines()]
    text = "\n".join(json.dumps(fields, sort_keys=True) for fields in lines)
    file.write_text(text)
    assert read(file) == ([CARRYING, SHOWDOWN], [])
    file.write_text(text[: text.rindex("]}") - 20].rpartition("]}")[0] + "]}")
    assert read(file) == ([CARRYING], [f"{file}, line 3 is cut off, and is left out"])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_file_cut_anywhere_gives_up_its_whole_hands(encoding, file):
    text = TEXT.replace("\\u0159", "ř")
    whole, start = text.encode(encoding), len(text[: text.rindex("{") + 1].encode(encoding))
    for size in range(start, len(text.rstrip().encode(encoding))):
        file.write_bytes(whole[:size])
        assert read(file) == ([CARRYING], [f"{file}, line 3 is cut off, and is left out"])


@pytest.mark.parametrize("between", ["", "\n", "\0" * 100])
def test_a_cut_file_may_be_joined_to_another(between, file):
    file.write_text(TEXT[:-20] + between + TEXT)
    outcome = ferbl(f"replay {file} --json")
    assert outcome.json["checked"] == 3
    assert outcome.err == f"ferbl: warning: {outcome.json['warnings'][0]}\n"
    assert "line 3 is cut off" in outcome.err


def test_joined_files_keep_their_own_rules(file):
    assert ferbl(f"replay {file} --json").json["rules"] == RULES.as_dict()
    file.write_text(TEXT + history_text(Rules(), random_hands(Rules(), 1)))
    result = ferbl(f"replay {file} --json --hands 2-3").json
    assert [story["rules"] for story in result["hands"]] == ["hungarian, players=3", "czech"]
    assert result["rules"] is result["seed"] is None


@pytest.mark.parametrize(
    ("choice", "numbers", "warns"),
    [
        ("2", [2], False),
        ("7-", [7, 8], False),
        ("6, 1 - 2,2..3", [1, 2, 3, 6], False),
        ("1-5,2-3", [1, 2, 3, 4, 5], False),
        ("7-20", [7, 8], True),
        ("1,20-", [1], True),
    ],
)
def test_choosing_hands(choice, numbers, warns, file):
    file.write_text(TEXT * 4)
    result = ferbl(f"replay {file.parent} --hands '{choice}' --json").json
    assert [story["number"] for story in result["hands"]] == numbers
    assert bool(result["warnings"]) == warns


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--hands 0", "numbered from 1"),
        ("--hands 2-1", "numbered from 1"),
        ("--hands '1 2'", "choose hands as in"),
        ("--hands 3", "there is no hand 3"),
        ("--seat 3", "--seat must be a whole number from 0 to 2"),
        ("--seat -1", "--seat must be"),
        ("--html {file} --overwrite", "the history itself"),
        ("--html {file.parent}", "is a folder"),
    ],
)
def test_bad_flags(flags, cause, file):
    assert cause in refusal(f"replay {file} {flags.format(file=file)}")
    assert file.read_text() == TEXT


def test_missing_histories(tmp_path):
    assert "holds no hands.jsonl" in refusal(f"replay {tmp_path}")
    assert "cannot read" in refusal(f"replay {tmp_path}/none.jsonl")


def test_a_page_has_a_limit_and_replaces_no_file_unasked(file, tmp_path, monkeypatch):
    monkeypatch.setattr(page, "MAX_HANDS", 1)
    line = f"replay {file} --html {tmp_path}/page.html"
    outcome = ferbl(line)
    assert outcome.out == f"Checked 2 hands. {tmp_path}/page.html shows 1.\n"
    assert "only the first 1 hands" in outcome.err
    assert "--overwrite" in refusal(line)
    assert ferbl(f"{line} --overwrite").status == 0


def test_names_cannot_drive_the_terminal(file):
    names = ("\x1b[2J[red]\n\ud800", "x" * 500, "x" * 500)
    file.write_text(history_text(RULES, [dataclasses.replace(CARRYING, players=names)]))
    out = ferbl(f"replay {file}").out
    assert r"\x1b[2J[red]\n\ud800: forced viso" in out
    assert "xxx\N{HORIZONTAL ELLIPSIS} (2): pass" in out
    assert all(line.isprintable() and len(line) <= 100 for line in out.split("\n"))


def test_the_writer_keeps_each_hand_and_replaces_no_file_unasked(tmp_path):
    file = tmp_path / "new" / "hands.jsonl"
    with writing_hands(file, RULES, 987654321) as write:
        write(CARRYING)
        assert read(file) == ([CARRYING], [])
        write(SHOWDOWN)
    with pytest.raises(InputError, match="exists already"), writing_hands(file, RULES, None):
        pass
    assert file.read_text() == TEXT


def test_a_history_is_never_held_in_memory(file):
    replay_hand(RULES, CARRYING)  # loads the engine
    file.write_text(TEXT + (CARRYING.line() + SHOWDOWN.line()) * 2499)
    tracemalloc.start()
    try:
        assert sum(1 for _ in checked_hands(file, None, pytest.fail)) == 5000
        assert tracemalloc.get_traced_memory()[1] < file.stat().st_size / 2
    finally:
        tracemalloc.stop()


def test_the_manual_s_example_replays(file):
    manual = (Path(__file__).parents[2] / "docs" / "histories.md").read_text(encoding="utf-8")
    file.write_text(re.search(r"```json\n(.*?)```", manual, re.DOTALL)[1])
    assert ferbl(f"replay {file} --json").json["checked"] == 1
    assert f"at most {page.MAX_HANDS:,} hands" in manual
    assert f"up to {page.MAX_HANDS:,}" in ferbl("replay --help").out
    assert f"over {MAX_LINE:,} characters" in manual


@pytest.mark.parametrize(("opening", "moves"), [("last", ["close"]), ("check", ["check"] * 2)])
def test_the_last_seat_closes_as_it_does_at_the_table(opening, moves):
    actions = (1,) * (2 + len(moves))
    hand = Hand(0, 0, 0, PLAYERS[:2], CARRYING.cards[:2], actions, (1.0, -1.0))
    steps = tell(replay_hand(Rules(players=2, opening=opening), hand), 1).steps
    assert [step.text for step in steps if step.seat is not None] == ["viso", "viso", *moves]
